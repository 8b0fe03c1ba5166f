// Calls the C API as the input says, in any order, with null handles and odd arguments. It keeps
// the header's rules for pointers, so the sanitizers' reports are the library's faults.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tamis.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) (array)[byte() % COUNT(array)]
#define REQUIRE(truth) \
  ((truth) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, tamis_last_error()), abort()))

static const char *const TEXTS[] = {
    "", "a", "0", "names", "own", "POST", "/a?a=1'or'1'='1", "10.0.0.0/8", "a=ab&b=%3C", "gzip",
    "Content-Encoding", "Content-Type", "application/x-www-form-urlencoded", "text/html", "abcd",
    "Bytes", "Int", "Bool", "Ip", "Array<Bytes>", "Map<Array<Int>>", "http.host", "ip.src",
    "cf.threat_score", "http.request.headers", "http.request.headers.names", "\xff",
    "0123456789abcdef0123456789abcdef", "Host", "Accept-Encoding", "text/event-stream"};
static const char *const RULES[] = {
    "SecRuleEngine On\nSecRequestBodyAccess On\nSecResponseBodyAccess On\nSecRequestBodyLimit 30\n"
    "SecAction id:1,phase:1,pass,initcol:ip=a,setvar:ip.n=+1,tag:t,severity:2,msg:%{ip.n}\n"
    "SecRule ARGS \"@contains b\" id:2,phase:2,redirect:/b,logdata:%{MATCHED_VAR}\n"
    "SecRule RESPONSE_BODY a id:3,phase:4,deny\nSecAuditLog x",
    "- {action: skip, expression: ssl, action_parameters: {products: [waf]}}\n"
    "- {action: block, expression: 'true', ratelimit: {characteristics: [ip.src], period: 9,\n"
    "   requests_per_period: 2, mitigation_timeout: 5}}",
    "http.request.body.raw contains \"a\" or cf.threat_score gt 1",
    "http.request.method in $names", "any(own[*] eq \"a\")"};
static const char *const LIMITS[] = {
    "", "regex-size", "result-size", "macro-size", "collection-size", "store-size",
    "match-text-size", "body-expansion", "part-headers", "content-codings"};
static const char *const FAILURES[] = {
    "", "invalid_host", "partial_request", "partial_response", "internal_error"};
static const uint64_t NUMBERS[] = {0, 1, 2, 3, 32, 144, 200, 1000, INT64_MAX, UINT64_MAX};
static const double THRESHOLDS[] = {0, 31, 220, 1e300, INFINITY, NAN, -1};

static const uint8_t *next, *end;
static const char *index_path, *list_path;

static uint8_t byte(void) { return next < end ? *next++ : 0; }

// What one call is lent. Each is a block of its own, freed as soon as the call returns.
static void *lent[256];
static size_t lent_count;

static void *lend(const void *from, size_t len) {
  REQUIRE(lent_count < COUNT(lent));
  void *block = lent[lent_count++] = calloc(len ? len : 1, 1);
  return from ? memcpy(block, from, len) : block;
}

static tamis_bytes bytes_or(const char *usual) {
  size_t choice = byte(), len = choice < 200 ? strlen(usual) : byte();
  if (choice < 200) return tamis_slice(lend(usual, len), len);
  if (choice > 252) return tamis_slice(NULL, len % 2);
  if (choice == 252) return tamis_slice(usual, SIZE_MAX - len);
  if (len > (size_t)(end - next)) len = end - next;
  next += len;
  return tamis_slice(lend(next - len, len), len);
}

static tamis_bytes bytes(void) { return bytes_or(PICK(TEXTS)); }

static const char *string(void) {
  tamis_bytes text = bytes();
  if (!text.data || text.len > 255) return NULL;
  return memcpy(lend(NULL, text.len + 1), text.data, text.len);
}

static tamis_bytes hashes(size_t count) {
  size_t len = count * (byte() % 4 ? TAMIS_PDQ_SIZE : TAMIS_L2_SIZE) + (byte() == 255);
  return tamis_slice(memset(lend(NULL, len), byte() % 4, len), len);
}

static tamis_value value(int depth) {
  size_t kind = byte() % (depth ? 7 : 4), count = byte() % 3;
  if (kind == 0) return tamis_value_bytes(bytes());
  if (kind == 1) return tamis_value_int((int64_t)PICK(NUMBERS));
  if (kind == 2) return tamis_value_bool(count);
  if (kind == 3) return tamis_value_ip(bytes());
  tamis_bytes *keys = lend(NULL, count * sizeof *keys);
  tamis_value *items = lend(NULL, count * sizeof *items);
  for (size_t at = 0; at < count; at++) keys[at] = bytes(), items[at] = value(depth - 1);
  if (kind == 4) return tamis_value_array(items, count);
  return tamis_value_map(kind == 5 ? keys : NULL, items, count);
}

// The library's own calls of `memcpy` are checked, and this one must not be optimised away.
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;

static void touch(tamis_bytes text) {
  REQUIRE(text.data);
  free(copy(malloc(text.len + 1), text.data, text.len));
}

static bool ok(tamis_status status) {
  REQUIRE(status != TAMIS_PANIC && (status <= TAMIS_NONE || *tamis_last_error()));
  return status == TAMIS_OK;
}

// Two of each kind, and a null.
#define KINDS(X) \
  X(compiler) X(field) X(list) X(request) X(response) X(rule_set) X(filter) X(transaction) \
  X(policy) X(inspection) X(verdict) X(hash_index) X(changes)
#define DECLARE(kind) static tamis_##kind *all_##kind[3];
#define FREE_ALL(kind) for (int at = 0; at < 2; at++) FREE(kind, at);
#define FREE_ONE(kind) if (turn-- == 0) FREE(kind, byte() % 3);
#define FREE(kind, at) \
  do { int own = at; tamis_##kind##_free(all_##kind[own]); all_##kind[own] = NULL; } while (0)
#define ANY(kind) all_##kind[slot(3)]
#define CALL(kind, name, ...) ok(tamis_##kind##_##name(ANY(kind), ##__VA_ARGS__))
// `call` writes to `made`, and only if it succeeds.
#define MAKE(kind, call) \
  do { \
    tamis_##kind *made = NULL; \
    int at = slot(2); \
    bool succeeded = ok(call); \
    REQUIRE(succeeded == (made != NULL)); \
    if (made) { FREE(kind, at); all_##kind[at] = made; } \
  } while (0)
KINDS(DECLARE)

static int slot(int count) {
  uint8_t choice = byte();
  return choice < 224 ? 0 : choice % count;
}

// A store with one record for all keys, which is as bad as a host's shared memory can get.
static uint8_t record[512];
static size_t record_len;
static bool is_locked;

static tamis_bytes acquire(void *context, tamis_bytes key, uint64_t now) {
  (void)context, (void)now, touch(key);
  REQUIRE(!is_locked);
  is_locked = true;
  return byte() < 200 ? tamis_slice(record, record_len) : bytes();
}

static void release(void *context, tamis_bytes key, tamis_bytes new, uint64_t expiry) {
  (void)context, (void)expiry, touch(key);
  REQUIRE(is_locked);
  is_locked = false;
  memcpy(record, new.data, record_len = new.len < sizeof record ? new.len : sizeof record);
}

static void read_verdict(const tamis_verdict *verdict) {
  tamis_bytes text, other;
  tamis_action action;
  tamis_match match;
  const tamis_response *reply;
  int64_t score;
  if (!ok(tamis_verdict_action(verdict, &action))) return;
  REQUIRE(ok(tamis_verdict_reply(verdict, &reply)) == (action != TAMIS_ACTION_ALLOW));
  if (action != TAMIS_ACTION_ALLOW) {
    if (ok(tamis_response_header(reply, 0, &text, &other))) touch(text), touch(other);
    if (ok(tamis_response_body(reply, &text))) touch(text);
  }
  if (ok(tamis_verdict_action_name(verdict, &text))) touch(text);
  if (ok(tamis_verdict_rule(verdict, &text))) touch(text);
  for (size_t n = 0; ok(tamis_verdict_match(verdict, n, &match)); n++) {
    touch(match.id), touch(match.message), touch(match.variable), touch(match.value), touch(match.data);
    for (size_t tag = 0; ok(tamis_verdict_match_tag(verdict, n, tag, &text)); tag++) touch(text);
  }
  for (size_t n = 0; ok(tamis_verdict_notice(verdict, n, &text)); n++) touch(text);
  for (size_t n = 0; ok(tamis_verdict_notice_code(verdict, n, &text)); n++) touch(text);
  for (size_t n = 0; ok(tamis_verdict_skipped_product(verdict, n, &text)); n++) touch(text);
  ok(tamis_verdict_anomaly_score(verdict, &score));
}

static void compile(void) {
  tamis_store store = {NULL, acquire, release};
  tamis_bytes text, entries[2];
  size_t limit;
  bool yes;
  switch (byte() % 16) {
  case 0: MAKE(compiler, tamis_compiler_new(&made)); break;
  case 1: CALL(compiler, add_field, string(), string()); break;
  case 2: CALL(compiler, add_list, string(), ANY(list)); break;
  case 3: CALL(compiler, set_store, &store); break;
  case 4: CALL(compiler, set_body_limit, PICK(NUMBERS)); break;
  case 5:
    CALL(compiler, set_backtracking_steps, byte());
    CALL(compiler, set_limit, PICK(LIMITS), PICK(NUMBERS));
    break;
  case 6: byte() % 4 ? CALL(compiler, set_normalize_urls, true) : CALL(compiler, clear_fields); break;
  case 7: MAKE(field, tamis_field_new(ANY(compiler), string(), &made)); break;
  case 8:
    entries[0] = bytes(), entries[1] = bytes();
    MAKE(list, tamis_list_new(entries, byte() % 3, &made));
    break;
  case 9: MAKE(list, tamis_list_load(byte() % 2 ? list_path : index_path, &made)); break;
  case 10: CALL(list, replace, ANY(list)); break;
  case 11: MAKE(filter, tamis_filter_compile(ANY(compiler), bytes_or(PICK(RULES)), &made)); break;
  case 12: CALL(filter, matches, ANY(request), &yes); break;
  case 13:
    if (CALL(rule_set, warning, byte() % 2, &text)) touch(text);
    if (CALL(rule_set, host_field, byte() % 2, &text)) touch(text);
    CALL(rule_set, check_for_server, (const char *[]){string(), string()}, byte() % 3);
    tamis_record_lockout_end(bytes());
    CALL(rule_set, request_body_limit, &limit), CALL(rule_set, response_body_limit, NULL);
    break;
  default: MAKE(rule_set, tamis_rule_set_compile(ANY(compiler), "rules", bytes_or(PICK(RULES)), &made));
  }
}

static void describe(void) {
  switch (byte() % 12) {
  case 0: MAKE(request, tamis_request_new(bytes(), bytes(), &made)); break;
  case 1: CALL(request, set_version, bytes()); break;
  case 2: CALL(request, add_header, bytes(), bytes()); break;
  case 3: byte() % 2 ? CALL(request, set_body, bytes()) : CALL(request, set_encoded_body, bytes()); break;
  case 4: CALL(request, set_ip, bytes()); break;
  case 5: CALL(request, set_https, byte() % 2); break;
  case 6: CALL(request, set_time, PICK(NUMBERS)); break;
  case 7: CALL(request, set_field, ANY(field), value(3)); break;
  case 8: MAKE(response, tamis_response_new((uint16_t)PICK(NUMBERS), &made)); break;
  case 9: CALL(response, add_header, bytes(), bytes()); break;
  case 10: byte() % 2 ? CALL(response, set_body, bytes()) : CALL(response, set_encoded_body, bytes()); break;
  default:
    MAKE(verdict, tamis_rule_set_evaluate(ANY(rule_set), ANY(request), ANY(response), &made));
    read_verdict(ANY(verdict));
  }
}

static void transact(void) {
  const tamis_verdict *verdict;
  tamis_action action;
  tamis_coverage coverage;
  bool yes;
  switch (byte() % 14) {
  case 0: MAKE(transaction, tamis_transaction_new(ANY(rule_set), ANY(request), &made)); break;
  case 1: CALL(transaction, inflate_bodies); break;
  case 2: CALL(transaction, check_request_headers, &action); break;
  case 3: CALL(transaction, append_request_body, bytes()); break;
  case 4: CALL(transaction, omit_request_body, PICK(NUMBERS)); break;
  case 5: CALL(transaction, check_request_body, &action); break;
  case 6: CALL(transaction, check_response_headers, ANY(response), &action); break;
  case 7: CALL(transaction, needs_response_body, &yes); break;
  case 8: CALL(transaction, append_response_body, bytes()); break;
  case 9: CALL(transaction, omit_response_body, PICK(NUMBERS)); break;
  case 10: CALL(transaction, check_response_body, &action); break;
  case 11: CALL(transaction, finish); break;
  case 12:
    CALL(transaction, request_coverage, &coverage), CALL(transaction, response_coverage, &coverage);
    break;
  default: if (CALL(transaction, verdict, &verdict)) read_verdict(verdict);
  }
}

static void set_policy(void) {
  switch (byte() % 6) {
  case 0: MAKE(policy, tamis_policy_new(ANY(policy), &made)); break;
  case 1: CALL(policy, set_detect_only, byte() % 2); break;
  case 2: CALL(policy, set_refuses, PICK(FAILURES), byte() % 2); break;
  case 3: CALL(policy, set_body_timeout, PICK(NUMBERS)); break;
  case 4: CALL(policy, set_buffer_limit, PICK(NUMBERS)); break;
  default: CALL(rule_set, set_policy, ANY(policy));
  }
}

static void inspect(void) {
  const tamis_verdict *verdict;
  tamis_bytes text, other;
  tamis_step step;
  uint64_t timeout;
  size_t taken;
  switch (byte() % 14) {
  case 0: MAKE(inspection, tamis_inspection_new(ANY(rule_set), ANY(policy), ANY(request), &made)); break;
  case 1: CALL(inspection, request_head, byte() % 4, &step); break;
  case 2: if (CALL(inspection, request_edit, byte() % 2, &text, &other)) touch(text), touch(other); break;
  case 3: CALL(inspection, response_head, ANY(response), byte() % 4, &step); break;
  case 4:
    text = bytes();
    if (CALL(inspection, chunk, text, &taken)) REQUIRE(taken <= text.len);
    break;
  case 5: CALL(inspection, read_timeout, PICK(NUMBERS), &timeout); break;
  case 6: CALL(inspection, end, PICK(NUMBERS), &step); break;
  case 7: if (CALL(inspection, held_body, &text)) touch(text); break;
  case 8: CALL(inspection, abort, byte() % 5, &step); break;
  case 9: CALL(inspection, run, &step); break;
  case 10: CALL(inspection, waive_challenge, &step); break;
  case 11: CALL(inspection, finish); break;
  case 12: set_policy(); break;
  default: if (CALL(inspection, verdict, &verdict)) read_verdict(verdict);
  }
}

static void match_hashes(void) {
  size_t room = byte() % 4, count;
  tamis_hit *hits = lend(NULL, room * sizeof *hits);
  tamis_bytes text = bytes();
  tamis_pdq pdq;
  bool yes;
  switch (byte() % 16) {
  case 0: MAKE(hash_index, tamis_hash_index_new(PICK(NUMBERS), &made)); break;
  case 1: MAKE(changes, tamis_changes_new(PICK(NUMBERS), &made)); break;
  case 2: CALL(changes, add, bytes(), hashes(1), &text, room % 2); break;
  case 3: CALL(changes, add_hashes, hashes(room)); break;
  case 4: CALL(changes, remove, text); break;
  case 5: room ? CALL(changes, disable, text) : CALL(changes, enable, text); break;
  case 6: case 7: CALL(changes, apply, ANY(hash_index)); break;
  case 8: CALL(hash_index, search, hashes(1), PICK(THRESHOLDS), room, hits, &count); break;
  case 9: CALL(hash_index, nearest_batch, hashes(room), room, PICK(THRESHOLDS), 1, hits); break;
  case 10: CALL(hash_index, id, PICK(NUMBERS), room, lend(NULL, room), &count); break;
  case 11: if (CALL(hash_index, label, PICK(NUMBERS), room, &text)) touch(text); break;
  case 12: MAKE(hash_index, room ? tamis_hash_index_open(index_path, &made) : tamis_hash_index_load(list_path, &made)); break;
  case 13: CALL(hash_index, reload, &yes); break;
  case 14: ok(tamis_pdq_from_pixels(hashes(1), PICK(NUMBERS), PICK(NUMBERS), room, &pdq)); break;
  default:
    // These wait for the disk, so they are rare.
    if (byte() < 16) room % 2 ? CALL(hash_index, save, index_path) : CALL(changes, apply_to_file, index_path);
  }
}

static void free_one(void) {
  int turn = byte() % 32;
  KINDS(FREE_ONE)
}

static void take_back(void) {
  REQUIRE(!is_locked);
  while (lent_count) free(lent[--lent_count]);
}

void make_calls(const uint8_t *input, size_t len, const char *index, const char *list) {
  void (*const steps[])(void) = {
      compile, describe, describe, transact, transact, inspect, inspect, match_hashes, free_one};
  next = input, end = input + len, index_path = index, list_path = list, record_len = 0;
  // Most calls need these, so a short input gets further if they are there from the start.
  REQUIRE(ok(tamis_compiler_new(all_compiler)));
  ok(tamis_rule_set_compile(*all_compiler, "rules", tamis_str(PICK(RULES)), all_rule_set));
  REQUIRE(ok(tamis_request_new(tamis_str("POST"), tamis_str("/?a=1"), all_request)));
  REQUIRE(ok(tamis_response_new(200, all_response)));
  ok(tamis_transaction_new(*all_rule_set, *all_request, all_transaction));
  REQUIRE(ok(tamis_policy_new(NULL, all_policy)));
  ok(tamis_inspection_new(*all_rule_set, *all_policy, *all_request, all_inspection));
  REQUIRE(ok(tamis_hash_index_new(TAMIS_PDQ_SIZE, all_hash_index)));
  REQUIRE(ok(tamis_changes_new(TAMIS_PDQ_SIZE, all_changes)));
  while (next < end) PICK(steps)(), take_back();
  KINDS(FREE_ALL)
}
