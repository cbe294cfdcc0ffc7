/* A stand-in for libcuda, so that the real binding can be driven with no GPU. Each call refuses what
   cuda.h says that the driver refuses, with the same status.

   If FAKE_KERNELS names fake_kernels.py, that runs the first launch of each module on our PTX machine,
   and the device's addresses are that machine's. Any other launch only adds 1 to the first byte of
   each global. It logs what it is asked, and its clock advances 5 us a launch plus 8 us a submission.
   A comment `// us N` in the PTX sets another time, and `// local N` its local memory.

   FAKE_DRIVER is its version, FAKE_SM its GPU, and FAKE_FAULT the status of every kernel. A kernel
   does not end while the file that FAKE_HOLD names exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_DEVICE = 101, INVALID_CONTEXT = 201,
  INVALID_PTX = 218, UNSUPPORTED_PTX_VERSION = 222, INVALID_HANDLE = 400, ILLEGAL_STATE = 401,
  NOT_FOUND = 500, NOT_READY = 600, NOT_SUPPORTED = 801, CAPTURE_UNSUPPORTED = 900,
  INVALID_CLUSTER_SIZE = 912
};
enum { STATIC_SHARED = 768, MOST = 4096, MAP_MARK = 777 };
typedef struct { char name[128]; uint64_t address; size_t size; } Global;
typedef struct {
  char *ptx, *name, *entry;
  double us;
  int local, launches, most_shared, globals;
  Global global[16];
} Module;
typedef struct { double us; int is_recorded; long order; } Event;
typedef struct { double us; Module *function; int launches; } Graph;
typedef struct { char *start; size_t size; uint64_t address; } Allocation;
typedef struct { int id; char pad[4]; unsigned x, y, z; char rest[52]; } Attribute;
typedef struct { unsigned grid[3], block[3], shared; void *stream; Attribute *attributes; unsigned count; } Config;

static double now_us;
static long submitted, finished;
static int is_started, fault, pending_fault, allocated;
static void *context, *capturing;
static Graph *captured;
static Allocation allocations[MOST];
struct {
  uint64_t (*place)(void *start, size_t size);
  void (*define)(const char *ptx, const char *name, uint64_t address);
  void (*encode)(void *map, int type, unsigned rank, uint64_t address, uint64_t *sizes, uint64_t *strides,
                 uint32_t *box, uint32_t *steps, int interleave, int swizzle, int l2, int oob);
  int (*run)(const char *ptx, const char *name, const unsigned *grid, const unsigned *block,
             const unsigned *cluster, unsigned shared, uint64_t **words);
} fake_hooks;

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
static int driver(void) { return setting("FAKE_DRIVER"); }
static FILE *log_file(void) { return fopen(getenv("FAKE_LOG"), "a"); }
#define REFUSE(condition, status) if (condition) return status
#define STARTED REFUSE(!is_started, NOT_INITIALIZED)
#define ON_DEVICE STARTED; REFUSE(device != 0, INVALID_DEVICE)
#define IN_CONTEXT STARTED; REFUSE(!context, INVALID_CONTEXT); REFUSE(fault, fault)

/* In the Python that has loaded this library. */
static int load_hooks(void) {
  int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
  int (*run)(const char *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
  void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
  int state = lock();
  run("import os, runpy; _fake_kernels = runpy.run_path(os.environ['FAKE_KERNELS'])");
  return unlock(state), fake_hooks.run != 0;
}
static int init(unsigned flags) {
  REFUSE(flags, INVALID_VALUE);
  REFUSE(!is_started && getenv("FAKE_KERNELS") && !load_hooks(), NOT_INITIALIZED);
  return is_started = 1, 0;
}
static int get_version(int *version) { REFUSE(!version, INVALID_VALUE); return *version = driver(), 0; }
static int get_count(int *count) { STARTED; return *count = 1, 0; }
static int get_device(int *out, int device) { ON_DEVICE; return *out = 0; }
static int get_name(char *name, int size, int device) { ON_DEVICE; return snprintf(name, size, "Fake GPU"), 0; }
static int get_uuid(char *uuid, int device) { ON_DEVICE; return memset(uuid, setting("FAKE_UUID"), 16), 0; }
static int get_attribute(int *value, int which, int device) {
  ON_DEVICE;
  REFUSE(which != 75 && which != 76, INVALID_VALUE);
  return *value = which == 75 ? setting("FAKE_SM") / 10 : setting("FAKE_SM") % 10, 0;
}
static int retain_context(void **out, int device) { ON_DEVICE; return *out = &context, 0; }
static int set_context(void *given) { STARTED; REFUSE(given && given != &context, INVALID_CONTEXT); return context = given, 0; }
static int create_stream(void **out, unsigned flags) { IN_CONTEXT; REFUSE(flags > 1, INVALID_VALUE); return *out = malloc(8), 0; }

static int wait_for_kernels(void) {
  IN_CONTEXT;
  REFUSE(capturing, CAPTURE_UNSUPPORTED);
  while (getenv("FAKE_HOLD") && !access(getenv("FAKE_HOLD"), F_OK)) usleep(10000);
  finished = submitted;
  return fault = setting("FAKE_FAULT") ?: pending_fault;
}

static int allocate(uint64_t *out, size_t size) {
  void *start;
  IN_CONTEXT;
  REFUSE(!size || allocated == MOST || posix_memalign(&start, 256, size), INVALID_VALUE);
  *out = fake_hooks.place ? fake_hooks.place(start, size) : (uint64_t)start;
  allocations[allocated++] = (Allocation){memset(start, 0, size), size, *out};
  return 0;
}
/* Where these bytes of the device lie, or null. */
static void *held(uint64_t address, size_t size) {
  for (Allocation *one = allocations; one < allocations + allocated; one++)
    if (address >= one->address && address + size <= one->address + one->size) return one->start + (address - one->address);
  return 0;
}
static int copy_in(uint64_t to, void *from, size_t size) { IN_CONTEXT; REFUSE(!held(to, size), INVALID_VALUE); return memcpy(held(to, size), from, size), 0; }
static int copy_out(void *to, uint64_t from, size_t size) { IN_CONTEXT; REFUSE(!held(from, size), INVALID_VALUE); return memcpy(to, held(from, size), size), 0; }

static int load_module(Module **out, const char *ptx) {
  const char *version = strstr(ptx, ".version "), *target = strstr(ptx, ".target sm_");
  const char *us = strstr(ptx, "// us "), *local = strstr(ptx, "// local ");
  int major, minor, sm = setting("FAKE_SM");
  char *rest;
  IN_CONTEXT;
  REFUSE(!version || !target || sscanf(version, ".version %d.%d", &major, &minor) != 2, INVALID_PTX);
  /* PTX 8.3 came with CUDA 12.3, and 9.0 with 13.0. */
  REFUSE((major + 4) * 1000 + minor * 10 > driver(), UNSUPPORTED_PTX_VERSION);
  int wanted = strtol(target + 11, &rest, 10);
  REFUSE(*rest == 'a' ? wanted != sm : wanted > sm, INVALID_PTX);
  Module *module = *out = malloc(sizeof(Module));
  *module = (Module){strdup(ptx), 0, 0, us ? atof(us + 6) : 5, local ? atoi(local + 9) : 0, 0, 49152 - STATIC_SHARED};
  for (const char *at = ptx; (at = strstr(at, "\n.visible .global ")) && module->globals < 16; at++) {
    Global *global = &module->global[module->globals++];
    size_t bits, count = 1;
    sscanf(at, " .visible .global .align %*d .%*c%zu %127[^[ ;][%zu", &bits, global->name, &count);
    allocate(&global->address, global->size = bits / 8 * count);
    if (fake_hooks.define) fake_hooks.define(module->ptx, global->name, global->address);
  }
  return 0;
}
static int get_function(Module **out, Module *module, const char *name) {
  char entry[512];
  IN_CONTEXT;
  snprintf(entry, sizeof entry, ".entry %s(", name);
  REFUSE(!(module->entry = strstr(module->ptx, entry)), NOT_FOUND);
  return module->name = strdup(name), *out = module, 0;
}
static int get_global(uint64_t *address, size_t *size, Module *module, const char *name) {
  IN_CONTEXT;
  for (Global *global = module->global; global < module->global + module->globals; global++)
    if (!strcmp(global->name, name)) return *address = global->address, *size = global->size, 0;
  return NOT_FOUND;
}
static int get_function_attribute(int *value, int which, Module *function) {
  IN_CONTEXT;
  REFUSE(which != 1 && which != 3 && which != 4, INVALID_VALUE);
  return *value = which == 4 ? 32 : which == 1 ? STATIC_SHARED : function->local, 0;
}
static int set_function_attribute(Module *function, int which, int bytes) {
  int sm = setting("FAKE_SM"), most = sm == 90 ? 232448 : sm == 80 ? 166912 : 101376;
  IN_CONTEXT;
  REFUSE(which != 8 || bytes < 0 || bytes + STATIC_SHARED > most, INVALID_VALUE);
  return function->most_shared = bytes, 0;
}

static void count_launches(Module *function, int count) {
  for (int i = 0; i < function->globals; i++) *(char *)held(function->global[i].address, 1) += count;
}
static int launch_as(const Config *config, Module *function, uint64_t **words) {
  const unsigned *grid = config->grid, *block = config->block;
  const char *bound = strstr(function->entry, ".maxntid ");
  unsigned most[3] = {1024, 1, 1}, threads = block[0] * block[1] * block[2], count = 0;
  const char *fixed = strstr(function->entry, ".reqnctapercluster ");
  unsigned cluster[3] = {1, 1, 1};
  IN_CONTEXT;
  if (fixed) sscanf(fixed, ".reqnctapercluster %u, %u, %u", cluster, cluster + 1, cluster + 2);
  if (bound) sscanf(bound, ".maxntid %u, %u, %u", most, most + 1, most + 2);
  REFUSE(!threads || threads > 1024 || block[2] > 64 || threads > most[0] * most[1] * most[2], INVALID_VALUE);
  REFUSE(!grid[0] || !grid[1] || !grid[2] || grid[0] >> 31 || grid[1] > 65535 || grid[2] > 65535, INVALID_VALUE);
  REFUSE(config->shared > (unsigned)function->most_shared, INVALID_VALUE);
  for (Attribute *one = config->attributes; one < config->attributes + config->count; one++) {
    REFUSE(one->id != 4, INVALID_VALUE);
    REFUSE(setting("FAKE_SM") < 90, NOT_SUPPORTED);
    memcpy(cluster, &one->x, sizeof cluster);
  }
  for (int i = 0; i < 3; i++) REFUSE(!cluster[i] || grid[i] % cluster[i], INVALID_CLUSTER_SIZE);
  REFUSE(cluster[0] * cluster[1] * cluster[2] > 8, INVALID_CLUSTER_SIZE);
  const char *at = function->entry, *end = strchr(at, ')');
  while ((at = strstr(at + 1, ".param ")) && at < end) count++;
  REFUSE(count && !words, INVALID_VALUE);

  if (capturing && capturing == config->stream) {
    *captured = (Graph){captured->us + function->us, function, captured->launches + 1};
    return 0;
  }
  now_us += function->us;
  if (!function->launches++) {
    FILE *log = log_file();
    fprintf(log, "launch %dx%dx%d %dx%dx%d", grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (config->count) fprintf(log, " cluster %dx%dx%d", cluster[0], cluster[1], cluster[2]);
    for (int i = 0; i < function->globals; i++)
      fprintf(log, " %s %d", function->global[i].name, *(unsigned char *)held(function->global[i].address, 1));
    fprintf(log, " shared %d words", config->shared);
    at = function->entry;
    for (unsigned i = 0; i < count; i++) {
      uint64_t word = *words[i], *map = held(word, 128);
      int size = 0;
      sscanf(at = strstr(at + 1, ".param "), "%*[^[,)][%d", &size);
      if (size == 128 && words[i][15] == MAP_MARK) fprintf(log, " map-by-value");
      else if (held(word, 1)) fprintf(log, map && map[15] == MAP_MARK ? " map" : " buffer");
      else fprintf(log, " %lu", word);
    }
    fprintf(log, "\n");
    fclose(log);
    if (fake_hooks.run)
      return pending_fault = fake_hooks.run(function->ptx, function->name, grid, block, cluster, config->shared, words), 0;
    printf("hello from the kernel\n");
  }
  return count_launches(function, 1), 0;
}
static int launch_ex(const Config *config, Module *function, uint64_t **words, void **extra) {
  REFUSE(words && extra, INVALID_VALUE);
  return launch_as(config, function, words);
}
static int launch(Module *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                  unsigned bz, unsigned shared, void *stream, uint64_t **words, void **extra) {
  return launch_ex(&(Config){{gx, gy, gz}, {bx, by, bz}, shared, stream}, function, words, extra);
}

static int create_event(Event **out, unsigned flags) { IN_CONTEXT; REFUSE(flags, INVALID_VALUE); return *out = calloc(1, sizeof(Event)), 0; }
static int record_event(Event *event, void *stream) { IN_CONTEXT; return *event = (Event){now_us += 8, 1, ++submitted}, 0; }
static int elapsed_time(float *ms, Event *start, Event *end) {
  IN_CONTEXT;
  REFUSE(!start->is_recorded || !end->is_recorded, INVALID_HANDLE);
  REFUSE(start->order > finished || end->order > finished, NOT_READY);
  return *ms = (end->us - start->us) / 1000, 0;
}
static int begin_capture(void *stream, int mode) {
  IN_CONTEXT;
  REFUSE(!stream, CAPTURE_UNSUPPORTED);
  REFUSE(capturing, ILLEGAL_STATE);
  REFUSE(mode < 0 || mode > 2, INVALID_VALUE);
  return capturing = stream, captured = calloc(1, sizeof(Graph)), 0;
}
static int end_capture(void *stream, Graph **graph) {
  IN_CONTEXT;
  REFUSE(!capturing || capturing != stream, ILLEGAL_STATE);
  return *graph = captured, capturing = 0, 0;
}
static int instantiate(Graph **out, Graph *graph, uint64_t flags) { IN_CONTEXT; REFUSE(!graph || flags > 15, INVALID_VALUE); return *out = graph, 0; }
static int launch_graph(Graph *graph, void *stream) {
  IN_CONTEXT;
  return now_us += graph->us, count_launches(graph->function, graph->launches), 0;
}

/* cuda.h also wants swizzle_32b with interleave_32b, but real drivers do not. */
static int encode_tiled(uint64_t *map, int type, unsigned rank, uint64_t address, uint64_t *sizes,
                        uint64_t *strides, uint32_t *box, uint32_t *steps, int interleave,
                        int swizzle, int l2, int oob) {
  static const unsigned BYTES[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  unsigned alignment = interleave == 2 ? 32 : 16;
  IN_CONTEXT;
  REFUSE(type < 0 || type > 12 || interleave > 2 || swizzle > 3 || l2 > 3 || oob > 1, INVALID_VALUE);
  REFUSE(rank < (interleave ? 3 : 1) || rank > 5 || address % alignment, INVALID_VALUE);
  uint64_t bytes = BYTES[type], row = box[0] * bytes;
  for (unsigned i = 0; i < rank; i++) {
    REFUSE(!sizes[i] || sizes[i] > 1ul << 32 || !box[i] || box[i] > 256 || !steps[i] || steps[i] > 8, INVALID_VALUE);
    REFUSE(i && (strides[i - 1] % alignment || strides[i - 1] >> 40), INVALID_VALUE);
    bytes *= box[i];
  }
  REFUSE(row % 16 || (swizzle && !interleave && row > 16u << swizzle), INVALID_VALUE);
  REFUSE((oob && type < 6) || bytes > 228 * 1024, INVALID_VALUE);
  FILE *log = log_file();
  fprintf(log, "map type %d sizes", type);
  for (unsigned i = 0; i < rank; i++) fprintf(log, " %lu", sizes[i]);
  fprintf(log, " strides");
  for (unsigned i = 0; i + 1 < rank; i++) fprintf(log, " %lu", strides[i]);
  fprintf(log, " box");
  for (unsigned i = 0; i < rank; i++) fprintf(log, " %u", box[i]);
  fprintf(log, " interleave %d swizzle %d l2 %d oob %d\n", interleave, swizzle, l2, oob);
  fclose(log);
  if (fake_hooks.encode) fake_hooks.encode(map, type, rank, address, sizes, strides, box, steps, interleave, swizzle, l2, oob);
  map[15] = MAP_MARK; /* so that a launch can tell a descriptor */
  return 0;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status);
/* Each call, with the versions in which it has the form above, from cudaTypedefs.h. */
static const struct { const char *name; void *function; int since, until; } CALLS[] = {
  {"cuGetProcAddress", cuGetProcAddress_v2, 12000}, {"cuInit", init, 2000},
  {"cuDriverGetVersion", get_version, 2020}, {"cuDeviceGetCount", get_count, 2000},
  {"cuDeviceGet", get_device, 2000}, {"cuDeviceGetName", get_name, 2000},
  {"cuDeviceGetUuid", get_uuid, 9020}, {"cuDeviceGetAttribute", get_attribute, 2000},
  {"cuDevicePrimaryCtxRetain", retain_context, 7000}, {"cuCtxSetCurrent", set_context, 4000},
  {"cuCtxSynchronize", wait_for_kernels, 2000, 13000}, {"cuStreamCreate", create_stream, 2000},
  {"cuMemAlloc", allocate, 3020}, {"cuMemcpyHtoD", copy_in, 3020}, {"cuMemcpyDtoH", copy_out, 3020},
  {"cuModuleLoadData", load_module, 2000}, {"cuModuleGetFunction", get_function, 2000},
  {"cuModuleGetGlobal", get_global, 3020}, {"cuFuncGetAttribute", get_function_attribute, 2020},
  {"cuFuncSetAttribute", set_function_attribute, 9000}, {"cuLaunchKernel", launch, 4000},
  {"cuLaunchKernelEx", launch_ex, 11060}, {"cuEventCreate", create_event, 2000},
  {"cuEventRecord", record_event, 2000}, {"cuEventSynchronize", wait_for_kernels, 2000},
  {"cuEventElapsedTime", elapsed_time, 2000}, {"cuStreamBeginCapture", begin_capture, 10010},
  {"cuStreamEndCapture", end_capture, 10000}, {"cuGraphInstantiateWithFlags", instantiate, 11040},
  {"cuGraphLaunch", launch_graph, 10000}, {"cuTensorMapEncodeTiled", encode_tiled, 12000},
};

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
  int outcome = 1; /* not found; 2 is "not in that version" */
  REFUSE(!found || flags > 2, INVALID_VALUE);
  *found = 0;
  REFUSE(version > driver(), INVALID_VALUE);
  for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++) {
    if (strcmp(name, CALLS[i].name)) continue;
    outcome = version < CALLS[i].since || (CALLS[i].until && version >= CALLS[i].until) ? 2 : 0;
    if (!outcome) *found = CALLS[i].function;
  }
  if (status) *status = outcome;
  return 0;
}
