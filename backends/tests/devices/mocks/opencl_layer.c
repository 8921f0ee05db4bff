// An OpenCL layer, which sits beneath the real SYCL runtime and makes the driver fail as a faulty device would.
// The variable FAULT names the failure. It is read at each call, so a test can set it at any point.

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// Places in OpenCL's table of functions.
enum { GET_DEVICE_INFO = 3, WAIT_FOR_EVENTS = 41, GET_EVENT_INFO = 42, FINISH = 47, LAUNCH = 59, ROOM = 512 };
// Constants of OpenCL.
enum { RUNNING = 1, OUT_OF_RESOURCES = -5, EVENT_FAILED = -14, GLOBAL_MEM_SIZE = 0x101f, EXECUTION_STATUS = 0x11d3 };

typedef int Query(void *object, unsigned name, size_t size, void *value, size_t *size_needed);
typedef int Wait(unsigned count, void **events);
typedef int Finish(void *queue);
typedef int Launch(void *, void *, unsigned, size_t *, size_t *, size_t *, unsigned, void **, void **);

static void **driver, *layer[ROOM];

static int is(const char *fault) {
    const char *named = getenv("FAULT");
    return named && !strcmp(named, fault);
}

// Work that is "aborted" has ended with an error. On a "lost" device it seems to run for ever.
static int is_broken(void) { return is("aborted") || is("lost"); }

static int wait_for_events(unsigned count, void **events) {
    int code = ((Wait *)driver[WAIT_FOR_EVENTS])(count, events);
    return is("aborted") ? EVENT_FAILED : is("lost") ? OUT_OF_RESOURCES : code;
}

static int finish(void *queue) {
    int code = ((Finish *)driver[FINISH])(queue);
    return is_broken() ? OUT_OF_RESOURCES : code;
}

static int get_event_info(void *event, unsigned name, size_t size, void *value, size_t *size_needed) {
    int code = ((Query *)driver[GET_EVENT_INFO])(event, name, size, value, size_needed);
    if (name == EXECUTION_STATUS && value && is_broken()) *(int *)value = is("lost") ? RUNNING : OUT_OF_RESOURCES;
    return code;
}

static int get_device_info(void *device, unsigned name, size_t size, void *value, size_t *size_needed) {
    if (name == GLOBAL_MEM_SIZE && is("query")) return OUT_OF_RESOURCES;
    return ((Query *)driver[GET_DEVICE_INFO])(device, name, size, value, size_needed);
}

static int launch(void *queue, void *kernel, unsigned rank, size_t *offset, size_t *global, size_t *local,
                  unsigned waits, void **after, void **event) {
    if (is("launch")) return OUT_OF_RESOURCES;
    return ((Launch *)driver[LAUNCH])(queue, kernel, rank, offset, global, local, waits, after, event);
}

// The loader asks only for the version of its interface for layers.
int clGetLayerInfo(unsigned name, size_t size, void *value, size_t *size_needed) {
    if (value) *(unsigned *)value = 100;
    if (size_needed) *size_needed = sizeof(unsigned);
    return 0;
}

// The loader fills the places that are left null with the driver's own functions.
int clInitLayer(unsigned count, void **next, unsigned *own_count, void ***own) {
    driver = next;
    layer[GET_DEVICE_INFO] = get_device_info;
    layer[WAIT_FOR_EVENTS] = wait_for_events;
    layer[GET_EVENT_INFO] = get_event_info;
    layer[FINISH] = finish;
    layer[LAUNCH] = launch;
    *own_count = count;
    *own = layer;
    return 0;
}

// Newer loaders call these two instead.
int clInitLayerWithProperties(unsigned count, void **next, unsigned *own_count, void ***own, void *properties) {
    return clInitLayer(count, next, own_count, own);
}

int clDeinitLayer(void) { return 0; }
