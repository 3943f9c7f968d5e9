/* What a conversion to single precision must not lose. */
#ifndef CLIENT_CLI_OPERANDS_PRECISION_H
#define CLIENT_CLI_OPERANDS_PRECISION_H

#include "client/cli/invocation.h"
#include "client/cli/operands/operand.h"

/* Refuses an operand in the client's memory if a value would overflow in `type`, or all those of one unit vanish. */
Status operand_check_single(Invocation *invocation, const Operand *operand, ScalarType type);

#endif
