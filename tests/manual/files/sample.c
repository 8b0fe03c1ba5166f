// Gives a sample of the manual what it takes for granted, and fails if any of its calls did.

#include <assert.h>
#include <stdio.h>

#include <tamis.h>

int main(void) {
    tamis_compiler *compiler;
    tamis_request *request;
    assert(tamis_compiler_new(&compiler) == TAMIS_OK);
    assert(tamis_request_new(tamis_str("GET"), tamis_str("/"), &request) == TAMIS_OK);

#include "sample.inc"

    return *tamis_last_error() && fprintf(stderr, "%s\n", tamis_last_error());
}
