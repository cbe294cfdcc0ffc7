/* A stand-in for libcuda, so that the real binding can be driven with no GPU. It runs no kernel.
   It logs what it is asked, and its clock advances 5 us a launch plus 8 us a submission.
   A comment `// us N` in the PTX sets another time, and `// local N` its local memory.
   A kernel does not end while the file that FAKE_HOLD names exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { double us; int local, launches; } Module;
static double now_us, *captured;
static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
static FILE *log_file(void) { return fopen(getenv("FAKE_LOG"), "a"); }

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
  Dl_info self;
  dladdr((void *)setting, &self);
  *found = dlsym(dlopen(self.dli_fname, RTLD_NOW), name);
  if (status) *status = !*found;
  return 0;
}
#define SUCCEEDS(name) int name() { return 0; }
#define GIVES_HANDLE(name) int name(void **out) { *out = malloc(8); return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxSynchronize)
GIVES_HANDLE(cuDevicePrimaryCtxRetain) GIVES_HANDLE(cuStreamCreate) GIVES_HANDLE(cuEventCreate)
int cuModuleLoadData(Module **out, const char *ptx) {
  const char *us = strstr(ptx, "// us "), *local = strstr(ptx, "// local ");
  *out = malloc(sizeof(Module));
  **out = (Module){us ? atof(us + 6) : 5, local ? atoi(local + 9) : 0};
  return 0;
}
int cuModuleGetFunction(Module **out, Module *module) { *out = module; return 0; }
int cuFuncGetAttribute(int *value, int which, Module *function) {
  *value = which == 4 ? 32 : which == 1 ? 768 : which == 3 ? function->local : -1;
  return 0;
}
int cuDeviceGetUuid(char *uuid) { memset(uuid, setting("FAKE_UUID"), 16); return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device) { *device = 0; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "Fake GPU"); return 0; }
int cuDeviceGetAttribute(int *value, int which) {
  *value = which == 75 ? setting("FAKE_SM") / 10 : setting("FAKE_SM") % 10;
  return 0;
}
int cuMemAlloc(void **out, size_t size) { return posix_memalign(out, 256, size); }
int cuMemcpyHtoD(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuFuncSetAttribute(void *function, int which, int bytes) { return bytes > 232448; }
int cuEventRecord(double *event) { *event = now_us += 8; return 0; }
int cuEventElapsedTime(float *ms, double *a, double *b) { *ms = (*b - *a) / 1000; return 0; }
int cuEventSynchronize() {
  while (getenv("FAKE_HOLD") && !access(getenv("FAKE_HOLD"), F_OK)) usleep(10000);
  return setting("FAKE_FAULT");
}
int cuStreamBeginCapture() { captured = calloc(1, sizeof(double)); return 0; }
int cuStreamEndCapture(void *stream, double **graph) { *graph = captured; captured = 0; return 0; }
int cuGraphInstantiateWithFlags(double **out, double *graph) { *out = graph; return 0; }
int cuGraphLaunch(double *graph) { now_us += *graph; return 0; }

int cuTensorMapEncodeTiled(uint64_t *map, int type, int rank, void *address, uint64_t *sizes,
                           uint64_t *strides, uint32_t *box, uint32_t *steps, int interleave,
                           int swizzle, int l2, int oob) {
  FILE *log = log_file();
  fprintf(log, "map type %d sizes", type);
  for (int i = 0; i < rank; i++) fprintf(log, " %lu", sizes[i]);
  fprintf(log, " strides");
  for (int i = 0; i < rank - 1; i++) fprintf(log, " %lu", strides[i]);
  fprintf(log, " box");
  for (int i = 0; i < rank; i++) fprintf(log, " %u", box[i]);
  fprintf(log, " interleave %d swizzle %d l2 %d oob %d\n", interleave, swizzle, l2, oob);
  fclose(log);
  map[0] = 777; /* so that a launch can tell a descriptor */
  return rank > 1 && strides[0] % 16;
}

int cuLaunchKernel(Module *function, int gx, int gy, int gz, int bx, int by, int bz, int shared,
                   void *stream, uint64_t **words) {
  if (captured) return *captured += function->us, 0;
  now_us += function->us;
  if (function->launches++) return 0;
  FILE *log = log_file();
  fprintf(log, "launch %dx%dx%d %dx%dx%d shared %d words", gx, gy, gz, bx, by, bz, shared);
  for (int i = 0; i < setting("FAKE_WORDS"); i++) {
    uint64_t word = *words[i];
    if (word == 777) fprintf(log, " map-by-value");
    else if (word >> 32) fprintf(log, *(uint64_t *)word == 777 ? " map" : " buffer");
    else fprintf(log, " %lu", word);
  }
  fprintf(log, "\n");
  fclose(log);
  printf("hello from the kernel\n");
  return 0;
}
