// Stands in for NVIDIA's driver: two GPUs whose memory is the host's, and which run nothing.
// With -DSTUB=CODE it is the toolkit's stub instead, in which every call fails with that code.
// With -DSTART=CODE, cuInit alone fails.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef STUB
#define STUB 0
#endif
#ifndef START
#define START STUB
#endif
#ifndef VERSION
#define VERSION 12080
#endif

static pid_t started_by;

// The real driver may hang or crash in a forked child. This one always crashes, so that a test notices any call.
static int answer(void) {
    if (started_by && started_by != getpid()) abort();
    return STUB;
}

int cuInit(unsigned flags) {
    answer();
    if (!START) started_by = getpid();
    return START;
}

int cuDriverGetVersion(int *version) { *version = STUB ? 0 : VERSION; return answer(); }
int cuDeviceGetCount(int *count) { *count = 2; return answer(); }
int cuDeviceGet(int *device, int number) { *device = number; return answer(); }
int cuDeviceGetName(char *name, int len, int device) { snprintf(name, len, "Mock %d", device); return answer(); }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 3UL << 30; return answer(); }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 76 ? 0 : 9; return answer(); }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &started_by; return answer(); }
int cuDevicePrimaryCtxRelease_v2(int device) { return answer(); }
int cuCtxSetCurrent(void *context) { return answer(); }
int cuModuleLoadData(void **module, const void *image) { *module = &started_by; return answer(); }
int cuModuleGetFunction(void **function, void *module, const char *name) { *function = module; return answer(); }
int cuModuleUnload(void *module) { return answer(); }
int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { *blocks = 1; return answer(); }
int cuMemAlloc_v2(void **address, size_t bytes) { *address = malloc(bytes); return answer(); }
int cuMemFree_v2(void *address) { free(address); return answer(); }
int cuMemsetD8_v2(void *address, unsigned char byte, size_t bytes) { memset(address, byte, bytes); return answer(); }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); return answer(); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); return answer(); }
