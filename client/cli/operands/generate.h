/* The operands that are written gen:KIND:N. */
#ifndef CLIENT_CLI_OPERANDS_GENERATE_H
#define CLIENT_CLI_OPERANDS_GENERATE_H

#include "client/cli/invocation.h"
#include "client/cli/operands/operand.h"

/* Makes the workload that the operand's text names. */
Status operand_generate(Invocation *invocation, Operand *operand);

#endif
