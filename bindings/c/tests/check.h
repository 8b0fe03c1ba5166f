// What the C tests share. They run from the repository's root.
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tamis.h>

#define CHECK(condition)                                                                       \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", __FILE__, __LINE__,         \
                    #condition, tamis_last_error());                                           \
            exit(1);                                                                           \
        }                                                                                      \
    } while (0)
#define OK(call) CHECK((call) == TAMIS_OK)
#define NONE(call) CHECK((call) == TAMIS_NONE)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(tamis_last_error(), words))
#define S tamis_str

static inline bool is(tamis_bytes bytes, const char *text) {
    return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

static inline tamis_rule_set *compiled(const tamis_compiler *compiler, const char *text) {
    tamis_rule_set *rules;
    OK(tamis_rule_set_compile(compiler, "test", S(text), &rules));
    return rules;
}

static inline tamis_request *request_for(const char *uri) {
    tamis_request *request;
    OK(tamis_request_new(S("POST"), S(uri), &request));
    return request;
}

static inline tamis_action action_on(const tamis_rule_set *rules, const tamis_request *request) {
    tamis_verdict *verdict;
    tamis_action action;
    OK(tamis_rule_set_evaluate(rules, request, NULL, &verdict));
    OK(tamis_verdict_action(verdict, &action));
    tamis_verdict_free(verdict);
    return action;
}

#endif
