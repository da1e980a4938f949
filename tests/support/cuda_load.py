"""Loads a real card through the CUDA driver alone, so that it needs neither torch nor a compiler."""

import ctypes
import time
import uuid

MEMORY = 1 << 30
_THREADS, _BLOCKS, _ROUNDS = 256, 1024, 100_000

# Each thread counts its own word of the buffer up.
PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry count(.param .u64 buffer, .param .u32 rounds) {
    .reg .pred %p;
    .reg .b32 %r<6>;
    .reg .b64 %rd<3>;
    ld.param.u64 %rd0, [buffer];
    ld.param.u32 %r0, [rounds];
    cvta.to.global.u64 %rd0, %rd0;
    mov.u32 %r1, %ctaid.x;
    mov.u32 %r2, %ntid.x;
    mov.u32 %r3, %tid.x;
    mad.lo.u32 %r4, %r1, %r2, %r3;
    mul.wide.u32 %rd1, %r4, 4;
    add.u64 %rd2, %rd0, %rd1;
    mov.u32 %r5, 0;
AGAIN:
    add.u32 %r5, %r5, 1;
    st.volatile.global.u32 [%rd2], %r5;
    setp.lt.u32 %p, %r5, %r0;
    @%p bra AGAIN;
    ret;
}
"""


def compute(seconds):
    """Holds MEMORY on the first visible card, keeps it busy, and prints which cards it sees."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} gave CUDA error {status}")

    count, device, identity = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    buffer, rounds, first = ctypes.c_uint64(), ctypes.c_uint32(_ROUNDS), ctypes.c_uint32()
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(count))
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetUuid", identity, device)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(MEMORY))
    call("cuModuleLoadData", ctypes.byref(module), PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"count")
    parameters = (ctypes.c_void_p * 2)(ctypes.addressof(buffer), ctypes.addressof(rounds))
    print(f"sees {count.value} card, GPU-{uuid.UUID(bytes=identity.raw)}", flush=True)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        call("cuLaunchKernel", kernel, _BLOCKS, 1, 1, _THREADS, 1, 1, 0, None, parameters, None)
        call("cuCtxSynchronize")
    call("cuMemcpyDtoH_v2", ctypes.byref(first), buffer, ctypes.c_size_t(4))
    assert first.value == _ROUNDS, "the kernel did not run"


if __name__ == "__main__":
    compute(600)
