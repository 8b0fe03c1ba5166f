// Indexes against a plain scan, their files, and pictures. The argument is a path to save to.

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { COUNT = 300, QUERIES = 12 };

static uint8_t hashes[COUNT][TAMIS_L2_SIZE], queries[QUERIES][TAMIS_L2_SIZE];

static tamis_hit scan(const uint8_t *query) {
    tamis_hit best = {.position = SIZE_MAX, .measure = 220 * 220 + 1};
    for (size_t n = 0; n < COUNT; n++) {
        uint32_t sum = 0;
        for (int at = 0; at < TAMIS_L2_SIZE; at++) {
            sum += (query[at] - hashes[n][at]) * (query[at] - hashes[n][at]);
        }
        if (sum < best.measure) best = (tamis_hit){n, sqrt(sum), sum};
    }
    return best;
}

static void answers_are_those_of_a_scan(const tamis_hash_index *index) {
    tamis_hit batch[QUERIES], one;
    size_t count, found = 0;
    OK(tamis_hash_index_nearest_batch(index, tamis_slice(queries, sizeof queries), QUERIES, 220, 2, batch));
    for (size_t n = 0; n < QUERIES; n++) {
        tamis_hit expected = scan(queries[n]);
        OK(tamis_hash_index_search(index, tamis_slice(queries[n], TAMIS_L2_SIZE), 220, 1, &one, &count));
        CHECK(batch[n].position == expected.position && count == (expected.position != SIZE_MAX));
        CHECK(!count || (one.position == expected.position && one.measure == expected.measure &&
                         one.distance == expected.distance && batch[n].measure == one.measure));
        found += count;
    }
    CHECK(found > 0 && found < QUERIES);
}

static void indexes(const char *path) {
    srand(1);
    for (size_t n = 0; n < sizeof hashes; n++) hashes[n / TAMIS_L2_SIZE][n % TAMIS_L2_SIZE] = rand() % 200;
    for (size_t n = 0; n < QUERIES; n++) {
        for (int at = 0; at < TAMIS_L2_SIZE; at++) queries[n][at] = hashes[n * 7][at] + rand() % (4 * n + 1);
    }
    tamis_changes *changes;
    tamis_hash_index *built, *opened;
    OK(tamis_changes_new(TAMIS_L2_SIZE, &changes));
    OK(tamis_changes_add_hashes(changes, tamis_slice(hashes, sizeof hashes)));
    OK(tamis_hash_index_new(TAMIS_L2_SIZE, &built));
    OK(tamis_changes_apply(changes, built));
    OK(tamis_hash_index_save(built, path));
    OK(tamis_hash_index_open(path, &opened));
    answers_are_those_of_a_scan(built);
    tamis_hash_index_free(built);

    // The child of a fork has none of its parent's threads.
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        answers_are_those_of_a_scan(opened);
        execlp("true", "true", (char *)NULL);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);

    tamis_bytes query = tamis_slice(hashes[5], TAMIS_L2_SIZE), label = S("category=test");
    tamis_hit hits[3];
    size_t count, len;
    char id[5];
    bool changed;
    OK(tamis_changes_add(changes, S("partner-9"), query, &label, 1));
    OK(tamis_changes_disable(changes, S("5")));
    OK(tamis_changes_remove(changes, S("0")));
    OK(tamis_changes_apply_to_file(changes, path));
    CHECK(tamis_hash_index_reload(opened, &changed) == TAMIS_OK && changed);
    OK(tamis_hash_index_search(opened, query, INFINITY, 3, hits, &count));
    CHECK(count == 3 && hits[0].position == COUNT - 1 && hits[0].measure == 0 && hits[1].measure > 0);
    OK(tamis_hash_index_id(opened, hits[0].position, sizeof id, id, &len));
    CHECK(strcmp(id, "part") == 0 && len == 9);
    CHECK(tamis_hash_index_label(opened, COUNT - 1, 0, &label) == TAMIS_OK && is(label, "category=test"));
    NONE(tamis_hash_index_id(opened, COUNT, sizeof id, id, &len));

    FAILS(tamis_hash_index_search(opened, query, NAN, 1, hits, &count), TAMIS_INVALID_ARGUMENT, "threshold");
    FAILS(tamis_hash_index_search(opened, tamis_slice(hashes, 32), 1, 1, hits, &count), TAMIS_INVALID_ARGUMENT, "not pdq");
    FAILS(tamis_hash_index_nearest_batch(opened, query, 2, 1, 1, hits), TAMIS_INVALID_ARGUMENT, "not 2");
    FAILS(tamis_hash_index_new(7, &built), TAMIS_INVALID_ARGUMENT, "144");
    FAILS(tamis_hash_index_open("absent.tamis", &built), TAMIS_IO_ERROR, "absent.tamis");
    FAILS(tamis_hash_index_open("corpora/hashes/partner.csv", &built), TAMIS_BAD_INPUT, "partner.csv");
    FAILS(tamis_hash_index_load("absent.csv", &built), TAMIS_IO_ERROR, "absent.csv");
    FAILS(tamis_hash_index_load("LICENSE", &built), TAMIS_BAD_INPUT, "LICENSE");
    tamis_changes_free(changes);
    tamis_hash_index_free(opened);
}

static void pictures(void) {
    static char buffer[8192];
    FILE *file = fopen("corpora/hashes/uploads/e.jpg", "rb");
    CHECK(file);
    tamis_bytes picture = tamis_slice(buffer, fread(buffer, 1, sizeof buffer, file));
    fclose(file);

    tamis_pdq pdq;
    tamis_hash_index *index;
    tamis_hit hit;
    size_t count;
    OK(tamis_pdq_from_image(picture, 0, &pdq));
    OK(tamis_hash_index_load("corpora/hashes/partner.csv", &index));
    OK(tamis_hash_index_search(index, tamis_slice(pdq.hash, TAMIS_PDQ_SIZE), TAMIS_PDQ_THRESHOLD, 1, &hit, &count));
    CHECK(pdq.quality == 100 && count == 1 && hit.position == 2 && hit.measure == 8);
    tamis_hash_index_free(index);
    FAILS(tamis_pdq_from_image(picture, 100, &pdq), TAMIS_BAD_INPUT, "pixels");
    FAILS(tamis_pdq_from_image(tamis_slice(buffer, 900), 0, &pdq), TAMIS_BAD_INPUT, "cut short");
    CHECK(tamis_pdq_from_pixels(picture, 99, 99, 3, &pdq) == TAMIS_INVALID_ARGUMENT);
    OK(tamis_pdq_from_pixels(tamis_slice(buffer + 4096, 32 * 32 * 3), 32, 32, 3, &pdq));
    CHECK(pdq.quality == 0);

    tamis_compiler *compiler;
    tamis_verdict *verdict;
    tamis_image_hit listed;
    bool may_block;
    OK(tamis_compiler_new(&compiler));
    OK(tamis_compiler_load_image_index(compiler, "spam", "corpora/hashes/partner.csv", 31));
    tamis_rule_set *rules = compiled(compiler, "image_listed(http.request.body.raw, \"spam\")");
    tamis_request *request = request_for("/");
    OK(tamis_request_set_body(request, picture));
    OK(tamis_rule_set_may_block(rules, &may_block));
    OK(tamis_rule_set_evaluate(rules, request, NULL, &verdict));
    OK(tamis_verdict_image_hit(verdict, 0, &listed));
    CHECK(may_block && is(listed.index, "spam") && is(listed.id, "p3") && listed.distance == 8);
    tamis_verdict_free(verdict);
    tamis_request_free(request);
    tamis_rule_set_free(rules);
    tamis_compiler_free(compiler);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    indexes(argv[1]);
    pictures();
    return 0;
}
