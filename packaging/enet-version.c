/* Prints the version of a shared libenet, such as 1.3.17. Games rename the file, so with-enet cannot go by its name. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: enet-version LIBRARY\n", stderr);
        return 2;
    }
    void *library = dlopen(argv[1], RTLD_LAZY);
    unsigned (*linked_version)(void) = library ? (unsigned (*)(void))dlsym(library, "enet_linked_version") : NULL;
    if (linked_version == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    unsigned version = linked_version();
    printf("%u.%u.%u\n", version >> 16 & 255, version >> 8 & 255, version & 255);
    return 0;
}
