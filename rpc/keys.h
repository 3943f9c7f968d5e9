/* CURVE keys, and the JSON files that hold them: key files, connection files and invitations. */
#ifndef RPC_KEYS_H
#define RPC_KEYS_H

#include <sys/types.h>

#include "proto/types.h"

enum {
    KEY_SIZE = 41, /* 40 characters of Z85 and a zero */
    ENDPOINT_SIZE = 320,
};

typedef struct {
    char public_key[KEY_SIZE], secret_key[KEY_SIZE];
} KeyPair;

/* How to reach a daemon. What a file leaves out is empty. */
typedef struct {
    char endpoint[ENDPOINT_SIZE];
    char server_key[KEY_SIZE];
    KeyPair keys;
    double restart_seconds; /* how long clients wait for the daemon to come back; zero if it is not stated */
} Address;

/* A daemon that stops leaves a file of this suffix in place of its connection file, with `restart_seconds` alone. */
#define STOPPED_SUFFIX ".stopped"

Status key_pair_new(KeyPair *pair, Error *err);
bool key_is_valid(const char *key);

Status address_read(const char *path, Address *address, Error *err);
Status address_write(const char *path, const Address *address, mode_t mode, bool replace, Error *err);

#endif
