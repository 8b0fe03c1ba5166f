// Rules in both languages: phases, verdicts, the host's own data, and mistakes.

#include <pthread.h>

#include "check.h"

static const char SECLANG[] =
    "SecRuleEngine On\nSecRequestBodyAccess On\nSecResponseBodyAccess On\n"
    "SecResponseBodyMimeType text/html\n"
    "SecRule ARGS \"@contains note\" \"id:1,phase:2,pass,log,t:lowercase,severity:4,msg:'Noted',"
    "logdata:'in %{MATCHED_VAR_NAME}',tag:first,tag:second\"\n"
    "SecRule REQUEST_URI \"@streq /old\" \"id:2,phase:1,log,redirect:/new\"\n"
    "SecRule RESPONSE_BODY \"@contains secret\" \"id:3,phase:4,deny,log,status:502\"\n"
    "SecRule RESPONSE_STATUS \"@streq 200\" \"id:4,phase:5,pass,log\"\n";

static tamis_transaction *started(const tamis_rule_set *rules, const char *uri, const char *name,
                                  const char *value) {
    tamis_transaction *transaction;
    tamis_request *request = request_for(uri);
    OK(tamis_request_add_header(request, S(name), S(value)));
    OK(tamis_transaction_new(rules, request, &transaction));
    tamis_request_free(request);
    return transaction;
}

static void phases_run_in_order(const tamis_compiler *compiler) {
    tamis_rule_set *rules = compiled(compiler, SECLANG);
    tamis_transaction *it = started(rules, "/", "Content-Type", "application/x-www-form-urlencoded");
    tamis_rule_set_free(rules);
    tamis_response *response;
    tamis_action action;
    bool needed;
    OK(tamis_response_new(200, &response));
    OK(tamis_response_add_header(response, S("Content-Type"), S("text/html")));

    FAILS(tamis_transaction_append_response_body(it, S("x")), TAMIS_OUT_OF_ORDER, "started");
    FAILS(tamis_transaction_check_response_body(it, &action), TAMIS_OUT_OF_ORDER, "started");
    OK(tamis_transaction_check_request_headers(it, &action));
    FAILS(tamis_transaction_check_request_headers(it, &action), TAMIS_OUT_OF_ORDER, "already");
    OK(tamis_transaction_append_request_body(it, S("q=NO")));
    OK(tamis_transaction_append_request_body(it, tamis_slice(NULL, 0)));
    OK(tamis_transaction_append_request_body(it, tamis_slice("TE\0!", 4)));
    OK(tamis_transaction_check_request_body(it, &action));
    FAILS(tamis_transaction_append_request_body(it, S("x")), TAMIS_OUT_OF_ORDER, "checked");
    FAILS(tamis_transaction_omit_request_body(it, 1), TAMIS_OUT_OF_ORDER, "phase");
    FAILS(tamis_transaction_check_response_headers(it, NULL, &action), TAMIS_NULL_POINTER, "response");
    OK(tamis_transaction_check_response_headers(it, response, &action));
    OK(tamis_transaction_needs_response_body(it, &needed));
    CHECK(action == TAMIS_ACTION_ALLOW && needed);
    OK(tamis_transaction_append_response_body(it, S("a sec")));
    OK(tamis_transaction_append_response_body(it, S("ret")));
    OK(tamis_transaction_check_response_body(it, &action));
    CHECK(action == TAMIS_ACTION_BLOCK);
    OK(tamis_transaction_finish(it));
    FAILS(tamis_transaction_finish(it), TAMIS_OUT_OF_ORDER, "finished");

    const tamis_verdict *verdict;
    tamis_match match;
    tamis_bytes text;
    OK(tamis_transaction_verdict(it, &verdict));
    CHECK(tamis_verdict_rule(verdict, &text) == TAMIS_OK && is(text, "3"));
    OK(tamis_verdict_match(verdict, 0, &match));
    CHECK(is(match.id, "1") && is(match.message, "Noted") && match.severity == 4);
    CHECK(is(match.variable, "ARGS:q") && is(match.data, "in ARGS:q"));
    CHECK(match.value.len == 6 && memcmp(match.value.data, "note\0!", 6) == 0);
    CHECK(tamis_verdict_match_tag(verdict, 0, 1, &text) == TAMIS_OK && is(text, "second"));
    NONE(tamis_verdict_match_tag(verdict, 0, 2, &text));
    CHECK(tamis_verdict_match(verdict, 2, &match) == TAMIS_OK && is(match.id, "4"));
    NONE(tamis_verdict_match(verdict, 3, &match));
    tamis_response_free(response);
    tamis_transaction_free(it);
}

static void a_redirect_has_its_reply(const tamis_compiler *compiler) {
    tamis_rule_set *rules = compiled(compiler, SECLANG);
    tamis_request *request = request_for("/old");
    tamis_verdict *verdict;
    const tamis_response *reply;
    tamis_bytes name, value;
    uint16_t code;
    OK(tamis_rule_set_evaluate(rules, request, NULL, &verdict));
    CHECK(tamis_verdict_action_name(verdict, &name) == TAMIS_OK && is(name, "redirect"));
    OK(tamis_verdict_reply(verdict, &reply));
    OK(tamis_response_status_code(reply, &code));
    OK(tamis_response_header(reply, 0, &name, &value));
    CHECK(code == 302 && is(name, "Location") && is(value, "/new"));
    tamis_verdict_free(verdict);
    tamis_request_free(request);
    tamis_rule_set_free(rules);
}

static void partial_bodies_are_told(tamis_compiler *compiler) {
    // "evil", deflated as one stored block.
    static const char deflated[] = "\x78\x01\x01\x04\x00\xfb\xff" "evil" "\x04\x38\x01\xb1";
    const struct {
        const char *coding;
        tamis_bytes body;
        uint16_t status;
        tamis_coverage coverage;
    } cases[] = {
        {"deflate", tamis_slice(deflated, 15), 403, TAMIS_COVERAGE_WHOLE},
        {"gzip", S("not gzip"), 415, TAMIS_COVERAGE_UNDECODABLE},
        {"identity", S("more than sixteen bytes"), 413, TAMIS_COVERAGE_TRUNCATED},
    };
    OK(tamis_compiler_set_body_limit(compiler, 16));
    OK(tamis_compiler_set_limit(compiler, "content-codings", 1));
    FAILS(tamis_compiler_set_limit(compiler, "codings", 1), TAMIS_INVALID_ARGUMENT, "content-codings");
    tamis_rule_set *rules =
        compiled(compiler, "rules: [{action: block, expression: 'http.request.body.raw eq \"evil\"'}]");
    size_t limit;
    CHECK(tamis_rule_set_request_body_limit(rules, &limit) == TAMIS_OK && limit == 16);
    NONE(tamis_rule_set_response_body_limit(rules, &limit));
    for (size_t n = 0; n < 3; n++) {
        tamis_transaction *it = started(rules, "/", "Content-Encoding", cases[n].coding);
        tamis_action action;
        tamis_coverage coverage;
        OK(tamis_transaction_inflate_bodies(it));
        OK(tamis_transaction_append_request_body(it, cases[n].body));
        FAILS(tamis_transaction_request_coverage(it, &coverage), TAMIS_OUT_OF_ORDER, "phase");
        OK(tamis_transaction_check_request_body(it, &action));
        OK(tamis_transaction_request_coverage(it, &coverage));
        const tamis_verdict *verdict;
        const tamis_response *reply;
        uint16_t status;
        OK(tamis_transaction_verdict(it, &verdict));
        OK(tamis_verdict_reply(verdict, &reply));
        OK(tamis_response_status_code(reply, &status));
        CHECK(action == TAMIS_ACTION_BLOCK && status == cases[n].status && coverage == cases[n].coverage);
        tamis_transaction_free(it);
    }
    tamis_rule_set_free(rules);
}

static void a_list_is_replaced_under_running_rules(tamis_compiler *compiler) {
    tamis_bytes entries[] = {S("192.0.2.0/24"), S("198.51.100.7"), S("word")};
    tamis_list *lists[3];
    for (size_t n = 0; n < 3; n++) OK(tamis_list_new(&entries[n], 1, &lists[n]));
    OK(tamis_compiler_add_list(compiler, "banned", lists[0]));
    tamis_rule_set *rules = compiled(compiler, "rules: [{action: block, expression: ip.src in $banned}]");
    tamis_request *request = request_for("/");
    OK(tamis_request_set_ip(request, tamis_slice((uint8_t[]){198, 51, 100, 7}, 4)));
    CHECK(action_on(rules, request) == TAMIS_ACTION_ALLOW);
    OK(tamis_list_replace(lists[0], lists[1]));
    FAILS(tamis_list_replace(lists[0], lists[2]), TAMIS_INVALID_ARGUMENT, "cannot be replaced");
    CHECK(action_on(rules, request) == TAMIS_ACTION_BLOCK);
    for (size_t n = 0; n < 3; n++) tamis_list_free(lists[n]);
    tamis_request_free(request);
    tamis_rule_set_free(rules);
}

static void mistakes_are_statuses(tamis_compiler *compiler) {
    tamis_rule_set *rules = NULL;
    tamis_field *field;
    tamis_request *request = request_for("/");
    const char *paths[] = {"absent.yaml", NULL};
    FAILS(tamis_rule_set_compile(compiler, "mine", S("\nhttp.hots eq 1"), &rules), TAMIS_BAD_INPUT, "mine:2");
    FAILS(tamis_rule_set_load(compiler, paths, 1, &rules), TAMIS_IO_ERROR, "absent.yaml");
    FAILS(tamis_rule_set_load(compiler, paths, 2, &rules), TAMIS_NULL_POINTER, "path");
    CHECK(rules == NULL);
    FAILS(tamis_request_set_body(request, tamis_slice(NULL, 1)), TAMIS_NULL_POINTER, "body");
    FAILS(tamis_request_set_body(request, tamis_slice("", (size_t)-1)), TAMIS_INVALID_ARGUMENT, "length");
    FAILS(tamis_request_set_ip(request, S("192.0.2.1")), TAMIS_INVALID_ARGUMENT, "4 or 16");
    FAILS(tamis_compiler_add_field(compiler, "a", "Array<Text>"), TAMIS_INVALID_ARGUMENT, "no type");
    FAILS(tamis_compiler_add_field(compiler, "\xff", "Int"), TAMIS_INVALID_ARGUMENT, "UTF-8");
    FAILS(tamis_compiler_add_field(compiler, "ssl", "Int"), TAMIS_INVALID_ARGUMENT, "already");
    FAILS(tamis_field_new(compiler, "quota", &field), TAMIS_INVALID_ARGUMENT, "no field");
    OK(tamis_compiler_add_field(compiler, "quota", "Array<Array<Int>>"));
    OK(tamis_field_new(compiler, "quota", &field));
    tamis_value holds_itself = tamis_value_array(&holds_itself, 1);
    FAILS(tamis_request_set_field(request, field, holds_itself), TAMIS_INVALID_ARGUMENT, "Array<Array<Int>>");
    tamis_field_free(field);
    tamis_request_free(request);
}

// A store of one record, which is all that one client of one rate limit needs.
static struct {
    pthread_mutex_t lock;
    char record[256];
    size_t len, updates;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static tamis_bytes acquire(void *lock, tamis_bytes key, uint64_t now) {
    CHECK(key.len > 0 && now == 1000000);
    pthread_mutex_lock(lock);
    return tamis_slice(kept.record, kept.len);
}

static void release(void *lock, tamis_bytes key, tamis_bytes record, uint64_t expiry) {
    CHECK(key.len > 0 && expiry > 1000000 && record.len <= sizeof kept.record);
    memcpy(kept.record, record.data, kept.len = record.len);
    kept.updates++;
    pthread_mutex_unlock(lock);
}

static void *count_allowed(void *rules) {
    size_t allowed = 0;
    for (int n = 0; n < 100; n++) {
        tamis_request *request = request_for(n % 2 ? "/login" : "/?q=%3Cscript");
        OK(tamis_request_set_ip(request, tamis_slice((uint8_t[]){192, 0, 2, 1}, 4)));
        OK(tamis_request_set_time(request, 1000000));
        tamis_action action = action_on(rules, request);
        CHECK(n % 2 || action == TAMIS_ACTION_CHALLENGE);
        allowed += action == TAMIS_ACTION_ALLOW;
        tamis_request_free(request);
    }
    CHECK(is(S(tamis_last_error()), ""));
    return (void *)allowed;
}

static void threads_share_rules_and_a_store(tamis_compiler *compiler) {
    OK(tamis_compiler_set_store(compiler, &(tamis_store){&kept.lock, acquire, release}));
    tamis_rule_set *rules = compiled(
        compiler,
        "rules:\n"
        "- {action: challenge, expression: 'url_decode(http.request.uri.query) matches \"<scr.pt\"'}\n"
        "- action: block\n"
        "  expression: http.request.uri.path eq \"/login\"\n"
        "  ratelimit: {characteristics: [ip.src], period: 60, requests_per_period: 70, mitigation_timeout: 60}\n");
    pthread_t threads[2];
    void *allowed[2];
    for (int n = 0; n < 2; n++) CHECK(pthread_create(&threads[n], NULL, count_allowed, rules) == 0);
    for (int n = 0; n < 2; n++) CHECK(pthread_join(threads[n], &allowed[n]) == 0);
    CHECK((size_t)allowed[0] + (size_t)allowed[1] == 70 && kept.updates >= 100);
    tamis_rule_set_free(rules);
}

int main(void) {
    tamis_compiler *compiler;
    OK(tamis_compiler_new(&compiler));
    phases_run_in_order(compiler);
    a_redirect_has_its_reply(compiler);
    partial_bodies_are_told(compiler);
    a_list_is_replaced_under_running_rules(compiler);
    mistakes_are_statuses(compiler);
    threads_share_rules_and_a_store(compiler);
    tamis_compiler_free(compiler);
    return 0;
}
