/*
 * Stands in front of a real NVRTC, to which it is linked and which serves every other call. A cubin holds
 * no PTX, so in its place this hands out the PTX that the cubin was assembled from, behind ELF's mark.
 */
#include <nvrtc.h>
#include <string.h>

static const char mark[4] = {0x7f, 'E', 'L', 'F'};

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    nvrtcResult result = nvrtcGetPTXSize(prog, cubinSizeRet);
    *cubinSizeRet += sizeof mark;
    return result;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    memcpy(cubin, mark, sizeof mark);
    return nvrtcGetPTX(prog, cubin + sizeof mark);
}
