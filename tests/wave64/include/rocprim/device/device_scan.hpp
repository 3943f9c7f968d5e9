/* rocPRIM's scan. Like the real one, it only reports the size of its scratch memory when it is given none. */
#ifndef TESTS_WAVE64_DEVICE_SCAN_HPP
#define TESTS_WAVE64_DEVICE_SCAN_HPP

#include <functional>

#include <hip/hip_runtime_api.h>

namespace rocprim
{

using std::plus;

template <class T>
hipError_t exclusive_scan(void *scratch, size_t &bytes, const T *from, T *to, T first, size_t count, plus<T>,
                          hipStream_t)
{
    bytes = 4;
    for (size_t i = 0; scratch && i < count; i++) {
        T term = from[i];

        to[i] = first;
        first += term;
    }
    return hipSuccess;
}

} // namespace rocprim

#endif
