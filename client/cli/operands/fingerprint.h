/* Tells one order of a matrix's entries from another. */
#ifndef CLIENT_CLI_OPERANDS_FINGERPRINT_H
#define CLIENT_CLI_OPERANDS_FINGERPRINT_H

#include "client/cli/operands/operand.h"

/* A hash of the positions in their order. New values that have the same one need not send their positions. */
uint64_t operand_fingerprint(const Operand *matrix);

#endif
