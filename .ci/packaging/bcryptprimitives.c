/* Rust's standard library imports ProcessPrng from this library, which Wine 8.0 lacks.
 * Windows has its own, so this one is only for tests and is in no package. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return RtlGenRandom(data, (ULONG)size);
}
