/* Stands in for libFuzzer: runs a target once on each file that is named. */
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "re");
        struct stat about;

        fprintf(stderr, "Running: %s\n", argv[i]);
        REQUIRE(file && !fstat(fileno(file), &about));

        size_t size = (size_t)about.st_size;
        uint8_t *data = malloc(size ? size : 1);

        REQUIRE(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    printf("%d inputs\n", argc - 1);
    return 0;
}
