/* A stand-in for libnvidia-ml.so.1. Each query reads the file SCENE anew, which nvml.py writes and describes. */
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef unsigned long long Bytes;
typedef struct { unsigned pid; Bytes memory; unsigned gpu_instance, compute_instance; } Process;
typedef struct { unsigned pid; unsigned long long time; unsigned sm, memory, encoder, decoder; } Sample;
typedef struct { Bytes total, free, used; } Memory;
typedef struct { unsigned version; Bytes total, reserved, free, used; } Memory2;

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, ANY_CARD = -1, MOST_JOBS = 64 };

/* One card of the scene. A job with pid 0 loads the card without being listed. */
typedef struct {
    int error;
    unsigned cards, milliwatts, utilisation, listed;
    Bytes total, reserved, used;
    struct { unsigned pid, utilisation; Bytes memory; } jobs[MOST_JOBS];
} Card;

/* A handle is the card's index plus one, so that it is never null. */
typedef void *Handle;
#define INDEX(handle) ((int)(size_t)(handle) - 1)

static Card look(const char *query, int index) {
    Card card = {0};
    char line[200], name[40];
    FILE *scene = fopen(SCENE, "r");
    if (!scene) return (Card){.error = NOT_FOUND};
    while (fgets(line, sizeof line, scene)) {
        int on, code;
        unsigned pid, utilisation;
        long long memory;
        sscanf(line, "machine %u %llu %llu %u", &card.cards, &card.total, &card.reserved, &card.milliwatts);
        if (sscanf(line, "fail %39s %d %d", name, &on, &code) == 3 && !strcmp(name, query))
            if (on == ANY_CARD || on == index) card.error = code;
        if (sscanf(line, "job %d %u %lld %u", &on, &pid, &memory, &utilisation) == 4 && on == index) {
            card.used += memory < 0 ? 0 : memory;
            card.utilisation = card.utilisation + utilisation > 100 ? 100 : card.utilisation + utilisation;
            if (pid && card.listed < MOST_JOBS) {
                card.jobs[card.listed].pid = pid;
                card.jobs[card.listed].utilisation = utilisation;
                card.jobs[card.listed++].memory = memory;
            }
        }
    }
    fclose(scene);
    return card;
}

#define LOOK(query, index) \
    Card card = look(query, index); \
    if (card.error) return card.error

int nvmlInitWithFlags(unsigned flags) { return look("init", ANY_CARD).error; }

int nvmlShutdown(void) { return SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    LOOK("count", ANY_CARD);
    *count = card.cards;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle *handle) {
    LOOK("handle", (int)index);
    if (index >= card.cards) return INVALID_ARGUMENT;
    *handle = (Handle)(size_t)(index + 1);
    return SUCCESS;
}

/* The slice MIG-N is described by the scene's lines for the card N, which need not be one of its cards. */
int nvmlDeviceGetHandleByUUID(const char *uuid, Handle *handle) {
    unsigned index;
    if (sscanf(uuid, "MIG-%u", &index) != 1) return NOT_FOUND;
    LOOK("handle", (int)index);
    *handle = (Handle)(size_t)(index + 1);
    return SUCCESS;
}

int nvmlDeviceGetUUID(Handle handle, char *uuid, unsigned size) {
    LOOK("uuid", INDEX(handle));
    snprintf(uuid, size, "GPU-ab%02xc0de-1111-2222-3333-444455556666", INDEX(handle));
    return SUCCESS;
}

int nvmlDeviceGetName(Handle handle, char *name, unsigned size) {
    LOOK("name", INDEX(handle));
    snprintf(name, size, "Stand-in GPU %d", INDEX(handle));
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(Handle handle, unsigned rates[2]) {
    LOOK("utilisation", INDEX(handle));
    rates[0] = rates[1] = card.utilisation;
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(Handle handle, Memory *memory) {
    LOOK("memory", INDEX(handle));
    *memory = (Memory){card.total, card.total - card.reserved - card.used, card.reserved + card.used};
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(Handle handle, Memory2 *memory) {
    int refusal = look("memory_v2", INDEX(handle)).error;
    if (refusal) return refusal;
    LOOK("memory", INDEX(handle));
    *memory = (Memory2){memory->version, card.total, card.reserved, card.total - card.reserved - card.used, card.used};
    return SUCCESS;
}

int nvmlDeviceGetTemperature(Handle handle, unsigned sensor, unsigned *celsius) {
    LOOK("temperature", INDEX(handle));
    *celsius = 40 + INDEX(handle);
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(Handle handle, unsigned *milliwatts) {
    LOOK("power", INDEX(handle));
    *milliwatts = card.milliwatts;
    return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(Handle handle, unsigned long long *millijoules) {
    LOOK("energy", INDEX(handle));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = card.milliwatts * (now.tv_sec + now.tv_nsec / 1e9);
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned *count, Process *processes) {
    LOOK("processes", INDEX(handle));
    unsigned room = *count;
    *count = card.listed;
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned n = 0; n < card.listed; n++) processes[n] = (Process){card.jobs[n].pid, card.jobs[n].memory, 0, 0};
    return SUCCESS;
}

/* As in the driver, only a process that computes has a sample, and having none is an error. */
int nvmlDeviceGetProcessUtilization(Handle handle, Sample *samples, unsigned *count, unsigned long long since) {
    LOOK("shares", INDEX(handle));
    if (!samples) {
        *count = MOST_JOBS;
        return INSUFFICIENT_SIZE;
    }
    *count = 0;
    for (unsigned n = 0; n < card.listed; n++)
        if (card.jobs[n].utilisation) samples[(*count)++] = (Sample){card.jobs[n].pid, since + 1, card.jobs[n].utilisation};
    return *count ? SUCCESS : NOT_FOUND;
}
