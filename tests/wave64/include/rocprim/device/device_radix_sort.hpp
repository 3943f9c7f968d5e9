/* rocPRIM's stable sort. The result lies in either buffer, depending on the number of passes. */
#ifndef TESTS_WAVE64_DEVICE_RADIX_SORT_HPP
#define TESTS_WAVE64_DEVICE_RADIX_SORT_HPP

#include <algorithm>
#include <numeric>

#include <hip/hip_runtime_api.h>

namespace rocprim
{

template <class T> class double_buffer
{
    T *buffers[2];

  public:
    double_buffer(T *first, T *second) : buffers{first, second}
    {
    }
    T *current() const
    {
        return buffers[0];
    }
    T *alternate() const
    {
        return buffers[1];
    }
    void swap()
    {
        std::swap(buffers[0], buffers[1]);
    }
};

template <class Key, class Value>
hipError_t radix_sort_pairs(void *scratch, size_t &bytes, double_buffer<Key> &keys, double_buffer<Value> &values,
                            size_t count, int first_bit, int end_bit, hipStream_t)
{
    bytes = 4;
    for (int bit = first_bit; scratch && bit < end_bit; bit += 8) {
        auto digit = [&](size_t i) { return keys.current()[i] >> bit & ((1u << std::min(8, end_bit - bit)) - 1); };
        size_t places[257] = {};

        for (size_t i = 0; i < count; i++)
            places[digit(i) + 1]++;
        std::partial_sum(places, places + 256, places);
        for (size_t i = 0; i < count; i++) {
            size_t place = places[digit(i)]++;

            keys.alternate()[place] = keys.current()[i];
            values.alternate()[place] = values.current()[i];
        }
        keys.swap();
        values.swap();
    }
    return hipSuccess;
}

} // namespace rocprim

#endif
