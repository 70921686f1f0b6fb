/* A mock Vulkan loader. It hands every call to the real one, REAL_LOADER, but lets lavapipe pose as other
 * hardware and makes chosen calls fail. The environment controls it:
 *
 *   MOCK_FOLDER          where it counts calls across processes, and saves each module as N.spv
 *   MOCK_vkName          "FIRST LAST ACTION": those calls crash, stall, are killed, or return a VkResult
 *   MOCK_MODES           the 15 float-control properties as digits, in the order of Vulkan's structure
 *   MOCK_INDEPENDENCE    the VkShaderFloatControlsIndependence of denormals, then of rounding, as digits
 *   MOCK_NO_EXTENSIONS   the device lists none
 *   MOCK_GPU             "FIRST LAST": those instances list a discrete GPU after the CPU
 *   MOCK_NO_FLOAT64      "FIRST LAST": those instances lack shaderFloat64
 */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void (*Function)(void);
typedef Function (*Lookup)(void *, const char *);

/* The leading members of Vulkan's structures. */
typedef struct Chain { int32_t type; struct Chain *next; } Chain;
typedef struct { uint32_t api, driver, vendor, device, type; char name[256]; } Properties;
typedef struct { Chain chain; Properties core; } Properties2;
typedef struct { Chain chain; uint32_t id; char name[256], info[256]; } Driver;
typedef struct { Chain chain; uint32_t id; char text[516]; uint32_t independence[2], modes[15]; } Properties12;
typedef struct { Chain chain; uint32_t features[55]; } Features2;
typedef struct { Chain chain; uint32_t flags; size_t size; const uint32_t *code; } ModuleInfo;
enum { PROPERTIES_12 = 52, DRIVER = 1000196000, SHADER_FLOAT64 = 39, DISCRETE_GPU = 2, NVIDIA_PROPRIETARY = 4 };

static long instance_number;
static void *cpu;
static char gpu;

static void *real(const char *name) { return dlsym(dlopen(REAL_LOADER, RTLD_NOW), name); }
#define REAL(result, ...) ((result (*)(__VA_ARGS__))real(__func__ + strlen("mock_")))

static int create(const char *name, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("MOCK_FOLDER"), name);
    return open(path, O_WRONLY | O_CREAT | flags, 0600);
}

/* How many calls of this name all processes have made, with this one. */
static long count(const char *name) {
    int file = create(name, O_APPEND);
    long calls = write(file, ".", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
    close(file);
    return calls;
}

/* What follows the range in a variable, if that range holds the number. */
static const char *within(const char *variable, long number) {
    char *rest = getenv(variable);
    return rest && strtol(rest, &rest, 10) <= number && number <= strtol(rest, &rest, 10) ? rest : NULL;
}

/* The VkResult that a call must fail with, or 0. */
static int32_t fault(const char *function) {
    char variable[64];
    snprintf(variable, sizeof variable, "MOCK_%s", function + strlen("mock_"));
    long call = count(function + strlen("mock_"));
    if (!strcmp(function, "mock_vkCreateInstance")) instance_number = call;
    const char *action = within(variable, call);
    if (!action) return 0;
    if (strstr(action, "crash")) fputs("mock assertion\n", stderr), abort();
    if (strstr(action, "kill")) raise(SIGKILL);
    if (strstr(action, "stall")) sleep(100);
    return atoi(action);
}
#define FAULT() do { int32_t result = fault(__func__); if (result) return result; } while (0)

static int32_t mock_vkCreateInstance(void *info, void *allocator, void *instance) {
    FAULT();
    return REAL(int32_t, void *, void *, void *)(info, allocator, instance);
}

static int32_t mock_vkEnumeratePhysicalDevices(void *instance, uint32_t *number, void **devices) {
    uint32_t one = 1;
    REAL(int32_t, void *, void *, void *)(instance, &one, &cpu);
    *number = within("MOCK_GPU", instance_number) ? 2 : 1;
    for (uint32_t at = 0; devices && at < *number; at++) devices[at] = at ? &gpu : cpu;
    return 0;
}

static void mock_vkGetPhysicalDeviceProperties(void *device, Properties *properties) {
    REAL(void, void *, void *)(cpu, properties);
    if (device == &gpu) *properties = (Properties){properties->api, 0x89868380, 0x10de, 0x2684, DISCRETE_GPU, "Mock GPU"};
}

static void mock_vkGetPhysicalDeviceProperties2(void *device, Properties2 *properties) {
    REAL(void, void *, void *)(cpu, properties);
    mock_vkGetPhysicalDeviceProperties(device, &properties->core);
    const char *modes = getenv("MOCK_MODES"), *independence = getenv("MOCK_INDEPENDENCE");
    for (Chain *link = properties->chain.next; link; link = link->next) {
        if (link->type == DRIVER && device == &gpu) ((Driver *)link)->id = NVIDIA_PROPRIETARY;
        if (link->type != PROPERTIES_12) continue;
        for (int at = 0; modes && at < 15; at++) ((Properties12 *)link)->modes[at] = modes[at] - '0';
        for (int at = 0; independence && at < 2; at++) ((Properties12 *)link)->independence[at] = independence[at] - '0';
    }
}

static void mock_vkGetPhysicalDeviceFeatures2(void *device, Features2 *features) {
    REAL(void, void *, void *)(cpu, features);
    if (within("MOCK_NO_FLOAT64", instance_number)) features->features[SHADER_FLOAT64] = 0;
}

static void mock_vkGetPhysicalDeviceMemoryProperties(void *device, void *memory) {
    REAL(void, void *, void *)(cpu, memory);
}

static void mock_vkGetPhysicalDeviceQueueFamilyProperties(void *device, void *number, void *families) {
    REAL(void, void *, void *, void *)(cpu, number, families);
}

static int32_t mock_vkEnumerateDeviceExtensionProperties(void *device, void *layer, uint32_t *number, void *list) {
    if (getenv("MOCK_NO_EXTENSIONS")) return *number = 0;
    return REAL(int32_t, void *, void *, void *, void *)(cpu, layer, number, list);
}

static int32_t mock_vkCreateDevice(void *device, void *info, void *allocator, void *made) {
    FAULT();
    return REAL(int32_t, void *, void *, void *, void *)(cpu, info, allocator, made);
}

static int32_t mock_vkCreateShaderModule(void *device, ModuleInfo *info, void *allocator, void *made) {
    char name[32];
    snprintf(name, sizeof name, "%ld.spv", count("modules"));
    int file = create(name, 0);
    if (write(file, info->code, info->size) < 0) abort();
    close(file);
    FAULT();
    return REAL(int32_t, void *, void *, void *, void *)(device, info, allocator, made);
}

static int32_t mock_vkQueueWaitIdle(void *queue) {
    int32_t waited = REAL(int32_t, void *)(queue);
    FAULT();
    return waited;
}

static void mock_vkDestroyPipeline(void *device, uint64_t pipeline, void *allocator) {
    fault(__func__);
    REAL(void, void *, uint64_t, void *)(device, pipeline, allocator);
}

static Function mock_vkGetDeviceProcAddr(void *device, const char *name);

static Function mocked(const char *name, Function otherwise) {
#define MOCK(function) if (!strcmp(name, #function)) return (Function)mock_##function
    MOCK(vkCreateInstance);
    MOCK(vkEnumeratePhysicalDevices);
    MOCK(vkGetPhysicalDeviceProperties);
    MOCK(vkGetPhysicalDeviceProperties2);
    MOCK(vkGetPhysicalDeviceFeatures2);
    MOCK(vkGetPhysicalDeviceMemoryProperties);
    MOCK(vkGetPhysicalDeviceQueueFamilyProperties);
    MOCK(vkEnumerateDeviceExtensionProperties);
    MOCK(vkCreateDevice);
    MOCK(vkCreateShaderModule);
    MOCK(vkQueueWaitIdle);
    MOCK(vkDestroyPipeline);
    MOCK(vkGetDeviceProcAddr);
    return otherwise;
}

static Function mock_vkGetDeviceProcAddr(void *device, const char *name) {
    return mocked(name, ((Lookup)real("vkGetDeviceProcAddr"))(device, name));
}

Function vkGetInstanceProcAddr(void *instance, const char *name) {
    return mocked(name, ((Lookup)real(__func__))(instance, name));
}
