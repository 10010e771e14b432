KERNEL(1) count(GLOBAL uint *counter)
{
    *counter += 1;
}
