// Judges a request as a proxy would, and then looks a hash up.
//
//     cc example.c $(pkg-config --cflags --libs tamis) -o example && ./example

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tamis.h>

static const char RULES[] =
    "rules:\n"
    "  - id: free-plan\n"
    "    action: log\n"
    "    expression: account.plan eq \"free\"\n"
    "  - id: no-scripts\n"
    "    action: block\n"
    "    expression: lower(url_decode(http.request.body.raw)) contains \"<script\"\n";

// A server would answer 500 instead.
static void must(tamis_status status) {
    if (status != TAMIS_OK) {
        fprintf(stderr, "%s\n", tamis_last_error());
        exit(1);
    }
}

// A server would read these chunks from its client, and stop at one that is not taken whole.
static tamis_step show_body(tamis_inspection *inspection) {
    tamis_step step;
    size_t taken;
    must(tamis_inspection_chunk(inspection, tamis_str("text=%3CScr"), &taken));
    must(tamis_inspection_chunk(inspection, tamis_str("ipt%3E"), &taken));
    must(tamis_inspection_end(inspection, 0, &step));
    return step;
}

static void judge(const tamis_rule_set *rules, const tamis_field *plan) {
    tamis_request *request;
    tamis_inspection *inspection;
    must(tamis_request_new(tamis_str("POST"), tamis_str("/comments"), &request));
    must(tamis_request_add_header(request, tamis_str("Host"), tamis_str("blog.example.com")));
    must(tamis_request_set_field(request, plan, tamis_value_bytes(tamis_str("free"))));
    must(tamis_inspection_new(rules, NULL, request, &inspection));
    tamis_request_free(request);

    tamis_step step;
    must(tamis_inspection_request_head(inspection, true, &step));
    while (step != TAMIS_STEP_FORWARD && step != TAMIS_STEP_REPLY) {
        if (step == TAMIS_STEP_OFFLOAD) {
            must(tamis_inspection_run(inspection, &step));
        } else {
            step = show_body(inspection);
        }
    }
    // After TAMIS_STEP_FORWARD, the response goes the same way from tamis_inspection_response_head.
    must(tamis_inspection_finish(inspection));

    const tamis_verdict *verdict;
    tamis_match match;
    must(tamis_inspection_verdict(inspection, &verdict));
    for (size_t n = 0; tamis_verdict_match(verdict, n, &match) == TAMIS_OK; n++) {
        printf("matched %.*s\n", (int)match.id.len, match.id.data);
    }
    if (step == TAMIS_STEP_REPLY) {
        const tamis_response *reply;
        uint16_t status_code;
        must(tamis_verdict_reply(verdict, &reply));
        must(tamis_response_status_code(reply, &status_code));
        printf("answer %d\n", status_code);
    }
    tamis_inspection_free(inspection);
}

static void look_up(void) {
    uint8_t hash[TAMIS_L2_SIZE];
    tamis_changes *changes;
    tamis_hash_index *index;
    memset(hash, 200, sizeof hash);
    must(tamis_changes_new(TAMIS_L2_SIZE, &changes));
    must(tamis_changes_add(changes, tamis_str("a17"), tamis_slice(hash, sizeof hash), NULL, 0));
    must(tamis_hash_index_new(TAMIS_L2_SIZE, &index));
    must(tamis_changes_apply(changes, index));
    tamis_changes_free(changes);

    tamis_hit hit;
    size_t count, len;
    char id[64];
    memset(hash, 199, sizeof hash);
    must(tamis_hash_index_search(index, tamis_slice(hash, sizeof hash), TAMIS_L2_THRESHOLD, 1, &hit, &count));
    if (count == 1) {
        must(tamis_hash_index_id(index, hit.position, sizeof id, id, &len));
        printf("%s is at distance %g\n", id, hit.distance);
    }
    tamis_hash_index_free(index);
}

int main(void) {
    tamis_compiler *compiler;
    tamis_field *plan;
    tamis_rule_set *rules;
    must(tamis_compiler_new(&compiler));
    must(tamis_compiler_add_field(compiler, "account.plan", "Bytes"));
    must(tamis_field_new(compiler, "account.plan", &plan));
    must(tamis_rule_set_compile(compiler, "rules.yaml", tamis_str(RULES), &rules));
    tamis_compiler_free(compiler);

    judge(rules, plan);
    tamis_rule_set_free(rules);
    tamis_field_free(plan);

    look_up();
    return 0;
}
