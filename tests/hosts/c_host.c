// c_host inspect|evaluate [NAME=VALUE]...
//
// For each CASE on standard input, judges the files CASE.request and CASE.response and prints a line
// of JSON. `inspect` drives a tamis_inspection as a server would; `evaluate` hands over all at once.

#include "check.h"

#define CHUNK 61

typedef struct {
    char *file, *first_line, *headers, *body;
    size_t body_len;
    const char *ending;  // the X-Ending header: how the body fails to end, or NULL
} message;

// Ends `text` at the first `separator`, and returns what followed it.
static char *split(char *text, const char *separator) {
    char *found = strstr(text, separator);
    CHECK(found);
    *found = 0;
    return found + strlen(separator);
}

static message read_message(const char *name, const char *kind) {
    char path[100];
    snprintf(path, sizeof path, "%s.%s", name, kind);
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    size_t len = ftell(file);
    message it = {.file = calloc(len + 1, 1)};
    rewind(file);
    CHECK(fread(it.file, 1, len, file) == len && fclose(file) == 0);
    it.body = strstr(it.file, "\r\n\r\n") + 4;
    it.body[-2] = 0;
    it.body_len = it.file + len - it.body;
    it.headers = split(it.first_line = it.file, "\r\n");
    return it;
}

static bool next_header(message *it, tamis_bytes *name, tamis_bytes *value) {
    char *line = it->headers;
    if (*line == 0) return false;
    it->headers = split(line, "\r\n");
    *value = S(split(line, ": "));
    *name = S(line);
    if (is(*name, "X-Ending")) it->ending = value->data;
    return true;
}

static tamis_request *request_of(message *it) {
    tamis_request *request;
    tamis_bytes name, value;
    char *uri = split(it->first_line, " ");
    split(uri, " ");
    OK(tamis_request_new(S(it->first_line), S(uri), &request));
    while (next_header(it, &name, &value)) OK(tamis_request_add_header(request, name, value));
    return request;
}

static tamis_response *response_of(message *it) {
    tamis_response *response;
    tamis_bytes name, value;
    OK(tamis_response_new(atoi(split(it->first_line, " ")), &response));
    while (next_header(it, &name, &value)) OK(tamis_response_add_header(response, name, value));
    return response;
}

static tamis_step show_body(tamis_inspection *inspection, const message *it) {
    tamis_step step;
    size_t done = 0, taken = CHUNK;
    for (; done < it->body_len && taken == CHUNK; done += taken) {
        size_t rest = it->body_len - done;
        OK(tamis_inspection_chunk(inspection, tamis_slice(it->body + done, rest < CHUNK ? rest : CHUNK), &taken));
    }
    tamis_bytes held;
    OK(tamis_inspection_held_body(inspection, &held));
    CHECK(held.len == done && memcmp(held.data, it->body, done) == 0);
    if (it->ending) {
        bool stalls = strcmp(it->ending, "stall") == 0;
        OK(tamis_inspection_abort(inspection, stalls ? TAMIS_ABORT_TIMEOUT : TAMIS_ABORT_BROKEN, &step));
    } else {
        OK(tamis_inspection_end(inspection, it->body_len - done, &step));
    }
    return step;
}

// Takes steps until the message is dealt with, and returns whether it was sent on.
static bool forwards(tamis_inspection *inspection, tamis_step step, const message *it) {
    for (;;) {
        switch (step) {
        case TAMIS_STEP_FORWARD: return true;
        case TAMIS_STEP_REPLY: return false;
        case TAMIS_STEP_OFFLOAD: OK(tamis_inspection_run(inspection, &step)); break;
        case TAMIS_STEP_HOLD:
        case TAMIS_STEP_COPY: step = show_body(inspection, it);
        }
    }
}

// Ends the line of JSON. `forwarded` is the response that the client got, if no reply replaced it.
static void print_verdict(const tamis_verdict *verdict, const tamis_response *forwarded) {
    tamis_bytes text;
    const tamis_response *reply;
    uint16_t status = 0;
    OK(tamis_verdict_action_name(verdict, &text));
    printf("{\"action\":\"%.*s\",", (int)text.len, text.data);
    if (tamis_verdict_rule(verdict, &text) == TAMIS_OK) printf("\"rule\":\"%.*s\",", (int)text.len, text.data);
    if (tamis_verdict_reply(verdict, &reply) == TAMIS_OK) {
        OK(tamis_response_status_code(reply, &status));
        printf("\"status\":%d,", status);
    }
    if (forwarded) OK(tamis_response_status_code(forwarded, &status));
    printf("\"answer\":%d,\"forwarded\":%s,\"notice_codes\":[", status, forwarded ? "true" : "false");
    for (size_t n = 0; tamis_verdict_notice_code(verdict, n, &text) == TAMIS_OK; n++) {
        printf("%s\"%.*s\"", n ? "," : "", (int)text.len, text.data);
    }
    puts("]}");
}

static void judge(const tamis_rule_set *rules, const char *name, bool inspects) {
    message sent = read_message(name, "request"), answered = read_message(name, "response");
    tamis_request *request = request_of(&sent);
    tamis_response *response = response_of(&answered);
    if (inspects) {
        tamis_inspection *inspection;
        tamis_step step;
        const tamis_verdict *verdict;
        OK(tamis_inspection_new(rules, NULL, request, &inspection));
        OK(tamis_inspection_request_head(inspection, sent.body_len > 0, &step));
        bool is_forwarded = forwards(inspection, step, &sent);
        if (is_forwarded) {
            OK(tamis_inspection_response_head(inspection, response, answered.body_len > 0, &step));
            is_forwarded = forwards(inspection, step, &answered);
        }
        OK(tamis_inspection_finish(inspection));
        OK(tamis_inspection_verdict(inspection, &verdict));
        print_verdict(verdict, is_forwarded ? response : NULL);
        tamis_inspection_free(inspection);
    } else {
        tamis_verdict *verdict;
        OK(tamis_request_set_encoded_body(request, tamis_slice(sent.body, sent.body_len)));
        OK(tamis_response_set_encoded_body(response, tamis_slice(answered.body, answered.body_len)));
        OK(tamis_rule_set_evaluate(rules, request, response, &verdict));
        print_verdict(verdict, NULL);
        tamis_verdict_free(verdict);
    }
    tamis_request_free(request);
    tamis_response_free(response);
    free(sent.file);
    free(answered.file);
}

static tamis_status set(tamis_compiler *compiler, tamis_policy *policy, tamis_bytes name, char *value) {
    if (is(name, "body_limit")) return tamis_compiler_set_body_limit(compiler, atol(value));
    if (is(name, "backtracking_steps")) return tamis_compiler_set_backtracking_steps(compiler, atol(value));
    if (is(name, "limits")) return tamis_compiler_set_limit(compiler, value, atol(split(value, "=")));
    if (is(name, "image_indexes")) {
        return tamis_compiler_load_image_index(compiler, value, split(value, "="), TAMIS_PDQ_THRESHOLD);
    }
    if (is(name, "detect_only")) return tamis_policy_set_detect_only(policy, strcmp(value, "true") == 0);
    if (is(name, "buffer_limit")) return tamis_policy_set_buffer_limit(policy, atol(value));
    if (is(name, "body_timeout")) return tamis_policy_set_body_timeout(policy, 1000 * atol(value));
    return tamis_policy_set_refuses(policy, name.data, strcmp(value, "refuse") == 0);
}

int main(int count, char **arguments) {
    tamis_compiler *compiler;
    tamis_policy *policy;
    tamis_rule_set *rules;
    const char *paths[count];
    size_t path_count = 0;
    OK(tamis_compiler_new(&compiler));
    OK(tamis_policy_new(NULL, &policy));
    for (int n = 2; n < count; n++) {
        char *value = split(arguments[n], "=");
        if (strcmp(arguments[n], "rules") == 0) {
            paths[path_count++] = value;
        } else {
            OK(set(compiler, policy, S(arguments[n]), value));
        }
    }
    OK(tamis_rule_set_load(compiler, paths, path_count, &rules));
    OK(tamis_rule_set_set_policy(rules, policy));
    for (char name[32]; scanf("%31s", name) == 1;) judge(rules, name, strcmp(arguments[1], "inspect") == 0);
    tamis_rule_set_free(rules);
    tamis_policy_free(policy);
    tamis_compiler_free(compiler);
    return 0;
}
