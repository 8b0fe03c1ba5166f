// Inspections and policies: their steps, and calls that come at the wrong time. tests/hosts has their verdicts.

#include "check.h"

static const char SECLANG[] =
    "SecRuleEngine On\nSecRequestBodyAccess On\nSecRequestBodyLimit 10\nSecRequestBodyLimitAction ProcessPartial\n"
    "SecResponseBodyAccess On\nSecResponseBodyMimeType text/html\n"
    "SecRule REQUEST_BODY \"@contains evil\" \"id:1,phase:2,deny,log\"\n"
    "SecRule RESPONSE_BODY \"@contains secret\" \"id:2,phase:4,deny,log,status:502\"\n"
    "SecRule REQUEST_URI \"@streq /\" \"id:3,phase:5,pass,log\"\n";

static tamis_rule_set *rules;
static tamis_response *page;
static tamis_step step;

// `call` writes to `step`.
#define GIVES(call, expected) CHECK((call) == TAMIS_OK && step == TAMIS_STEP_##expected)

static tamis_inspection *started(const tamis_policy *policy, const char *name, const char *value) {
    tamis_inspection *it;
    tamis_request *request = request_for("/");
    OK(tamis_request_add_header(request, S(name), S(value)));
    OK(tamis_inspection_new(rules, policy, request, &it));
    tamis_request_free(request);
    return it;
}

// One that is waiting for the body of a form.
static tamis_inspection *holding(const tamis_policy *policy) {
    tamis_inspection *it = started(policy, "Content-Type", "application/x-www-form-urlencoded");
    GIVES(tamis_inspection_request_head(it, true, &step), HOLD);
    return it;
}

static size_t taken_of(tamis_inspection *it, const char *chunk) {
    size_t taken;
    OK(tamis_inspection_chunk(it, S(chunk), &taken));
    return taken;
}

// Frees the inspection, and says whether it had this status and first notice. 0 and "" stand for none.
static bool ends_with(tamis_inspection *it, uint16_t expected, const char *notice_code) {
    const tamis_verdict *verdict;
    const tamis_response *reply;
    tamis_bytes code = S("");
    uint16_t status = 0;
    OK(tamis_inspection_verdict(it, &verdict));
    if (tamis_verdict_reply(verdict, &reply) == TAMIS_OK) OK(tamis_response_status_code(reply, &status));
    tamis_verdict_notice_code(verdict, 0, &code);
    bool is_so = status == expected && is(code, notice_code);
    tamis_inspection_free(it);
    return is_so;
}

static void held_bodies_last_until_it_is_freed(void) {
    tamis_inspection *it = holding(NULL);
    tamis_bytes sent, answered;
    CHECK(taken_of(it, "fi") == 2 && taken_of(it, "") == 0 && taken_of(it, "ne") == 2);
    GIVES(tamis_inspection_end(it, 0, &step), FORWARD);
    OK(tamis_inspection_held_body(it, &sent));
    GIVES(tamis_inspection_response_head(it, page, true, &step), HOLD);
    CHECK(taken_of(it, "a secret") == 8);
    GIVES(tamis_inspection_end(it, 0, &step), REPLY);
    OK(tamis_inspection_held_body(it, &answered));
    OK(tamis_inspection_finish(it));
    CHECK(is(sent, "fine") && is(answered, "a secret") && ends_with(it, 502, ""));
}

static void a_call_out_of_order_repeats_the_step(void) {
    tamis_inspection *it = holding(NULL);
    CHECK(taken_of(it, "ev") == 2);
    GIVES(tamis_inspection_request_head(it, false, &step), HOLD);
    GIVES(tamis_inspection_response_head(it, page, true, &step), HOLD);
    GIVES(tamis_inspection_run(it, &step), HOLD);
    GIVES(tamis_inspection_waive_challenge(it, &step), HOLD);
    CHECK(taken_of(it, "il") == 2);
    GIVES(tamis_inspection_end(it, 0, &step), REPLY);

    CHECK(taken_of(it, "more") == 0);
    GIVES(tamis_inspection_end(it, 9, &step), REPLY);
    GIVES(tamis_inspection_response_head(it, page, true, &step), REPLY);
    GIVES(tamis_inspection_abort(it, TAMIS_ABORT_INTERNAL, &step), REPLY);
    GIVES(tamis_inspection_waive_challenge(it, &step), REPLY);
    CHECK(ends_with(it, 403, ""));

    // Neither can a body that waits for its thread get past the rules.
    it = started(NULL, "Content-Encoding", "br");
    CHECK(taken_of(it, "early") == 0);
    GIVES(tamis_inspection_request_head(it, true, &step), HOLD);
    CHECK(taken_of(it, "fine") == 4);
    GIVES(tamis_inspection_end(it, 0, &step), OFFLOAD);
    GIVES(tamis_inspection_end(it, 0, &step), OFFLOAD);
    GIVES(tamis_inspection_waive_challenge(it, &step), OFFLOAD);
    GIVES(tamis_inspection_response_head(it, page, true, &step), OFFLOAD);
    GIVES(tamis_inspection_run(it, &step), REPLY);
    CHECK(ends_with(it, 415, "request_body_undecodable"));
}

static void after_finish_there_is_only_the_verdict(void) {
    tamis_inspection *it = holding(NULL);
    const tamis_verdict *verdict;
    tamis_match match;
    tamis_bytes held;
    size_t taken;
    uint64_t timeout;
    OK(tamis_inspection_finish(it));
#define TOO_LATE(call) FAILS(call, TAMIS_OUT_OF_ORDER, "is finished")
    TOO_LATE(tamis_inspection_request_head(it, true, &step));
    TOO_LATE(tamis_inspection_response_head(it, page, true, &step));
    TOO_LATE(tamis_inspection_chunk(it, S("evil"), &taken));
    TOO_LATE(tamis_inspection_read_timeout(it, 0, &timeout));
    TOO_LATE(tamis_inspection_end(it, 0, &step));
    TOO_LATE(tamis_inspection_held_body(it, &held));
    TOO_LATE(tamis_inspection_abort(it, TAMIS_ABORT_BROKEN, &step));
    TOO_LATE(tamis_inspection_run(it, &step));
    TOO_LATE(tamis_inspection_waive_challenge(it, &step));
    TOO_LATE(tamis_inspection_finish(it));
    OK(tamis_inspection_verdict(it, &verdict));
    OK(tamis_verdict_match(verdict, 0, &match));
    CHECK(is(match.id, "3") && ends_with(it, 0, ""));
}

static void a_mistaken_call_changes_nothing(void) {
    tamis_inspection *it = holding(NULL);
    tamis_policy *policy;
    size_t taken;
    OK(tamis_policy_new(NULL, &policy));
    FAILS(tamis_policy_set_refuses(policy, "partial", false), TAMIS_INVALID_ARGUMENT, "\"partial\"");
    FAILS(tamis_policy_set_refuses(policy, NULL, false), TAMIS_NULL_POINTER, "failure");
    FAILS(tamis_rule_set_set_policy(rules, NULL), TAMIS_NULL_POINTER, "policy");
    FAILS(tamis_inspection_new(rules, policy, NULL, &it), TAMIS_NULL_POINTER, "request");
    FAILS(tamis_inspection_chunk(it, S("evil"), NULL), TAMIS_NULL_POINTER, "taken");
    FAILS(tamis_inspection_chunk(it, tamis_slice(NULL, 1), &taken), TAMIS_NULL_POINTER, "chunk");
    FAILS(tamis_inspection_end(it, 1, NULL), TAMIS_NULL_POINTER, "out");
    FAILS(tamis_inspection_abort(it, 99, &step), TAMIS_INVALID_ARGUMENT, "99");
    GIVES(tamis_inspection_end(it, 0, &step), FORWARD);
    FAILS(tamis_inspection_response_head(it, NULL, true, &step), TAMIS_NULL_POINTER, "response");
    CHECK(ends_with(it, 0, ""));
    tamis_policy_free(policy);
}

static void each_cause_to_abort_has_its_answer(void) {
    const struct { uint32_t cause; uint16_t status; const char *code; } cases[] = {
        {TAMIS_ABORT_TIMEOUT, 408, "request_body_timeout"},
        {TAMIS_ABORT_BROKEN, 400, "request_body_broken"},
        {TAMIS_ABORT_OVERLOADED, 503, "overloaded"},
        {TAMIS_ABORT_INTERNAL, 500, "internal_error"},
    };
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        tamis_inspection *it = holding(NULL);
        GIVES(tamis_inspection_abort(it, cases[n].cause, &step), REPLY);
        CHECK(ends_with(it, cases[n].status, cases[n].code));
    }
}

static void a_copy_of_a_policy_shares_only_its_buffer_limit(void) {
    tamis_policy *strict, *lenient;
    uint64_t timeout;
    OK(tamis_policy_new(NULL, &strict));
    OK(tamis_policy_set_buffer_limit(strict, 15));
    OK(tamis_policy_new(strict, &lenient));
    OK(tamis_policy_set_refuses(lenient, "partial_request", false));
    OK(tamis_policy_set_body_timeout(lenient, 500));
    tamis_inspection *first = holding(lenient), *second = holding(strict);
    tamis_inspection *third = started(strict, "Content-Encoding", "compress");
    GIVES(tamis_inspection_request_head(third, true, &step), HOLD);
    tamis_policy_free(strict);
    tamis_policy_free(lenient);

    CHECK(tamis_inspection_read_timeout(first, 100, &timeout) == TAMIS_OK && timeout == 400);
    CHECK(tamis_inspection_read_timeout(second, 100, &timeout) == TAMIS_OK && timeout == 29900);
    CHECK(taken_of(first, "0123456789evil") == 10 && taken_of(second, "012345") == 0);
    GIVES(tamis_inspection_end(first, 4, &step), FORWARD);
    GIVES(tamis_inspection_end(second, 6, &step), REPLY);
    CHECK(ends_with(first, 0, "request_body_truncated") && ends_with(second, 503, "buffer_full"));
    CHECK(taken_of(third, "0123456789evil") == 10);
    GIVES(tamis_inspection_end(third, 4, &step), OFFLOAD);
    GIVES(tamis_inspection_run(third, &step), REPLY);
    CHECK(ends_with(third, 415, "request_body_undecodable"));
}

static void detection_edits_and_holds_no_response(void) {
    tamis_policy *detecting;
    tamis_bytes name, value;
    tamis_inspection *it = started(NULL, "Accept-Encoding", "zstd, gzip");
    GIVES(tamis_inspection_request_head(it, false, &step), FORWARD);
    OK(tamis_inspection_request_edit(it, 0, &name, &value));
    CHECK(is(name, "accept-encoding") && is(value, "gzip"));
    NONE(tamis_inspection_request_edit(it, 1, &name, &value));
    tamis_inspection_free(it);

    OK(tamis_policy_new(NULL, &detecting));
    OK(tamis_policy_set_detect_only(detecting, true));
    it = started(detecting, "Accept-Encoding", "zstd, gzip");
    tamis_policy_free(detecting);
    GIVES(tamis_inspection_request_head(it, false, &step), FORWARD);
    NONE(tamis_inspection_request_edit(it, 0, &name, &value));
    GIVES(tamis_inspection_response_head(it, page, true, &step), COPY);
    CHECK(taken_of(it, "secret") == 6);
    GIVES(tamis_inspection_end(it, 0, &step), FORWARD);
    CHECK(ends_with(it, 502, ""));
}

static void a_challenge_can_be_waived(void) {
    tamis_inspection *it = started(NULL, "Host", "shop.test");
    GIVES(tamis_inspection_request_head(it, false, &step), REPLY);
    GIVES(tamis_inspection_waive_challenge(it, &step), FORWARD);
    GIVES(tamis_inspection_waive_challenge(it, &step), FORWARD);
    GIVES(tamis_inspection_response_head(it, page, true, &step), FORWARD);
    tamis_inspection_free(it);
}

int main(void) {
    tamis_compiler *compiler;
    OK(tamis_compiler_new(&compiler));
    OK(tamis_response_new(200, &page));
    OK(tamis_response_add_header(page, S("Content-Type"), S("text/html")));
    rules = compiled(compiler, SECLANG);
    held_bodies_last_until_it_is_freed();
    a_call_out_of_order_repeats_the_step();
    after_finish_there_is_only_the_verdict();
    a_mistaken_call_changes_nothing();
    each_cause_to_abort_has_its_answer();
    a_copy_of_a_policy_shares_only_its_buffer_limit();
    detection_edits_and_holds_no_response();
    tamis_rule_set_free(rules);

    rules = compiled(compiler, "- {action: challenge, expression: not ssl}");
    a_challenge_can_be_waived();
    tamis_rule_set_free(rules);
    tamis_response_free(page);
    tamis_compiler_free(compiler);
    return 0;
}
