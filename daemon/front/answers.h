/* The commands that the network thread answers itself, whatever the ranks are doing. */
#ifndef DAEMON_FRONT_ANSWERS_H
#define DAEMON_FRONT_ANSWERS_H

#include "daemon/front/desk.h"

/* It never blocks. It may set envelope->wait and envelope->until, to be called again on news or at that time. */
typedef Status Answer(Desk *desk, Envelope *envelope, Sparsed__Result *result);

typedef struct {
    Answer *answer;
    bool for_administrators;
    bool needs_jobs; /* so it waits for the restore */
} AnswerRow;

/* NULL for a command that goes to the ranks. */
const AnswerRow *answer_row(Sparsed__Command__KindCase kind);

#endif
