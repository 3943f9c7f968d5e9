/* The values that one solve brings along. */
#ifndef CLIENT_API_VALUES_H
#define CLIENT_API_VALUES_H

#include "client/calls/call.h"

/* Call it before the command takes any other array. If the values need an upload, that ends with the call. */
Sparsed__SolveValues call_solve_values(Call *call, sparsed_handle system, const sparsed_values *theirs);

#endif
