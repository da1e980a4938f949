/* A stand-in for libnvidia-ml.so.1. nvml.py generates scene.h, which says what the machine holds. */
#include <stdio.h>
#include <string.h>

typedef unsigned long long Bytes;
typedef struct { unsigned card, pid; Bytes memory; } Job;
typedef struct { const char *query; int card, code; } Failure;
typedef struct { unsigned pid; Bytes memory; unsigned gpu_instance, compute_instance; } Process;
typedef struct { Bytes total, free, used; } Memory;
typedef struct { unsigned version; Bytes total, reserved, free, used; } Memory2;

#include "scene.h" /* CARDS, TOTAL, RESERVED, UUIDS, JOBS and FAILURES; each array ends in zeros */

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, INSUFFICIENT_SIZE = 7, ANY_CARD = -1 };

/* A handle is the card's index plus one, so that it is never null. */
typedef void *Handle;
#define CARD(handle) ((int)(size_t)(handle) - 1)

#define MAY_FAIL(name, index) \
    for (const Failure *f = FAILURES; f->query; f++) \
        if (!strcmp(f->query, name) && (f->card == ANY_CARD || f->card == (index))) return f->code

static unsigned jobs_on(int card) {
    unsigned count = 0;
    for (const Job *job = JOBS; job->pid; job++) count += job->card == card;
    return count;
}

static Bytes used_on(int card) {
    Bytes used = 0;
    for (const Job *job = JOBS; job->pid; job++)
        if (job->card == card && job->memory != (Bytes)-1) used += job->memory;
    return used;
}

int nvmlInitWithFlags(unsigned flags) {
    MAY_FAIL("init", ANY_CARD);
    return SUCCESS;
}

int nvmlShutdown(void) { return SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    MAY_FAIL("count", ANY_CARD);
    *count = CARDS;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle *handle) {
    MAY_FAIL("handle", (int)index);
    if (index >= CARDS) return INVALID_ARGUMENT;
    *handle = (Handle)(size_t)(index + 1);
    return SUCCESS;
}

int nvmlDeviceGetUUID(Handle handle, char *uuid, unsigned size) {
    MAY_FAIL("uuid", CARD(handle));
    snprintf(uuid, size, "%s", UUIDS[CARD(handle)]);
    return SUCCESS;
}

int nvmlDeviceGetName(Handle handle, char *name, unsigned size) {
    MAY_FAIL("name", CARD(handle));
    snprintf(name, size, "Stand-in GPU %d", CARD(handle));
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(Handle handle, unsigned rates[2]) {
    MAY_FAIL("utilisation", CARD(handle));
    rates[0] = rates[1] = jobs_on(CARD(handle)) ? 90 : 0;
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(Handle handle, Memory *memory) {
    MAY_FAIL("memory", CARD(handle));
    Bytes used = RESERVED + used_on(CARD(handle));
    *memory = (Memory){TOTAL, TOTAL - used, used};
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(Handle handle, Memory2 *memory) {
    MAY_FAIL("memory", CARD(handle));
    MAY_FAIL("memory_v2", CARD(handle));
    Bytes used = used_on(CARD(handle));
    *memory = (Memory2){memory->version, TOTAL, RESERVED, TOTAL - RESERVED - used, used};
    return SUCCESS;
}

int nvmlDeviceGetTemperature(Handle handle, unsigned sensor, unsigned *celsius) {
    MAY_FAIL("temperature", CARD(handle));
    *celsius = 40 + CARD(handle);
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(Handle handle, unsigned *milliwatts) {
    MAY_FAIL("power", CARD(handle));
    *milliwatts = 70500;
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned *count, Process *processes) {
    MAY_FAIL("processes", CARD(handle));
    unsigned room = *count;
    *count = jobs_on(CARD(handle));
    if (*count > room) return INSUFFICIENT_SIZE;
    for (const Job *job = JOBS; job->pid; job++)
        if (job->card == CARD(handle)) *processes++ = (Process){job->pid, job->memory, 0, 0};
    return SUCCESS;
}
