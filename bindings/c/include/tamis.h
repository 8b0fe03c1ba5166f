// tamis: firewall rules and perceptual-hash matching. C11 or C++. Licensed under Apache-2.0.
// Generated from the Rust source by `UPDATE_HEADER=1 cargo test -p tamis-c`; do not edit.
//
// Results. A function that can fail returns a tamis_status, and writes its outputs, which come
// last, only with TAMIS_OK. One that takes `n` counts from 0 and gives TAMIS_NONE past the end. A
// null pointer is TAMIS_NULL_POINTER, unless it starts an array of no items or is said to be
// optional. Any other pointer must be valid, and an output must not overlap an input.
//
// Ownership. A handle received through a `T **` is yours: pass it once to its _free function, which
// also accepts null. No other function takes a handle over or keeps a pointer to your memory, so
// handles can be freed in any order. A `const T **` or tamis_bytes output is borrowed from the
// handle it came from, until that is changed or freed.
//
// Threads. Any number of threads may use a handle at once through const pointers. A call that takes
// it without const must have it to itself. Handles can move between threads. No thread is left
// running when a call returns, so the host may fork.
//
// Versions. No struct here ever changes. Later versions add functions, and values of enums.

#ifndef TAMIS_H
#define TAMIS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Additions and retractions that take effect on an index together, in order.
typedef struct tamis_changes tamis_changes;

// A field that rules can read, with its type.
typedef struct tamis_field tamis_field;

// One compiled expression, with no action.
typedef struct tamis_filter tamis_filter;

// Hashes of one size, with ids and labels. Every answer is that of a linear scan.
typedef struct tamis_hash_index tamis_hash_index;

// What `in $name` looks in.
typedef struct tamis_list tamis_list;

// Decides what becomes of a message that no rule stops, but that the rules could not wholly inspect.
typedef struct tamis_policy tamis_policy;

// An HTTP request, as it was received. Nothing in it has to be valid HTTP or UTF-8.
typedef struct tamis_request tamis_request;

// An HTTP response.
typedef struct tamis_response tamis_response;

// What to do with a request, and why.
typedef struct tamis_verdict tamis_verdict;

// For `tamis_inspection_abort`: the body's next chunk did not come in time.
#define TAMIS_ABORT_TIMEOUT 0

// The body broke off.
#define TAMIS_ABORT_BROKEN 1

// There is no thread to offload to.
#define TAMIS_ABORT_OVERLOADED 2

// The server failed, as in reading a temporary file.
#define TAMIS_ABORT_INTERNAL 3

// The bytes in a hash that is compared by Euclidean distance.
#define TAMIS_L2_SIZE 144

// The usual threshold for such hashes.
#define TAMIS_L2_THRESHOLD 220.0

// The bytes in a PDQ hash.
#define TAMIS_PDQ_SIZE 32

// The usual threshold for PDQ hashes, in bits.
#define TAMIS_PDQ_THRESHOLD 31.0

// The least quality at which a hash says enough about its picture to be matched.
#define TAMIS_PDQ_MIN_QUALITY 50

// How a call went. Any status above `TAMIS_NONE` is an error, with a message in
// `tamis_last_error`. Later versions may add codes.
typedef enum tamis_status {
  // It is done, and its outputs are written.
  TAMIS_OK = 0,
  // There is no such item, as past the end of a sequence. No output is written.
  TAMIS_NONE = 1,
  // A pointer that must not be null was.
  TAMIS_NULL_POINTER = 2,
  // An argument is out of range, of the wrong type or length, or not UTF-8.
  TAMIS_INVALID_ARGUMENT = 3,
  // The transaction is not at a stage where this call makes sense. It is unchanged.
  TAMIS_OUT_OF_ORDER = 4,
  // The system refused to read or write a file, or to start a thread.
  TAMIS_IO_ERROR = 5,
  // Rules, a list, an index or a picture could not be understood.
  TAMIS_BAD_INPUT = 6,
  // A bug in tamis. Free the handle that the call was changing.
  TAMIS_PANIC = 7,
} tamis_status;

// What to do next with the request or response.
//
typedef enum tamis_step {
  // Send it on.
  TAMIS_STEP_FORWARD = 0,
  // Hold it back, and show its body: `tamis_inspection_chunk` until the body ends or a chunk is
  // not taken whole, and then `tamis_inspection_end`.
  TAMIS_STEP_HOLD = 1,
  // Send it on, and show its body in the same way as it passes.
  TAMIS_STEP_COPY = 2,
  // The next rules may take long. Call `tamis_inspection_run`, off the event loop if possible.
  TAMIS_STEP_OFFLOAD = 3,
  // Answer the client with `tamis_verdict_reply`, in its place.
  TAMIS_STEP_REPLY = 4,
} tamis_step;

// What to do with a request. A host that answers all but the first with `tamis_verdict_reply`
// stays right if later versions add more.
//
typedef enum tamis_action {
  TAMIS_ACTION_ALLOW = 0,
  TAMIS_ACTION_BLOCK = 1,
  TAMIS_ACTION_CHALLENGE = 2,
  TAMIS_ACTION_JS_CHALLENGE = 3,
  TAMIS_ACTION_MANAGED_CHALLENGE = 4,
  TAMIS_ACTION_REDIRECT = 5,
  TAMIS_ACTION_SERVE_ERROR = 6,
} tamis_action;

// How much of a body the rules that read it were shown. Less than all is also a notice.
//
typedef enum tamis_coverage {
  // All of it, or no rule reads it.
  TAMIS_COVERAGE_WHOLE = 0,
  // Only its start.
  TAMIS_COVERAGE_TRUNCATED = 1,
  // Its `Content-Encoding` is unknown, or its bytes are not so encoded.
  TAMIS_COVERAGE_UNDECODABLE = 2,
} tamis_coverage;

// The fields, lists and settings that rules are compiled with. Keep it for reloads: its rule sets
// share rate-limit counters and SecLang's collections. A change affects only later compilations.
typedef struct tamis_compiler tamis_compiler;

// Makes every decision that the rules and their policy call for, and does no I/O. The server tells
// it of each event, and does as the `tamis_step` says. A call that the latest step did not ask for
// changes nothing, and repeats that step.
typedef struct tamis_inspection tamis_inspection;

// Rules in either language or both, compiled as a whole.
typedef struct tamis_rule_set tamis_rule_set;

// One request and its response, judged in this order: request headers, request body, response
// headers, response body, finish. A check that is left out is run by the next; one that is repeated
// or late is `TAMIS_OUT_OF_ORDER`. Each check gives the action so far, and any action but
// `TAMIS_ACTION_ALLOW` is final. A server is better off with a `tamis_inspection`, which also decides
// when to read a body.
typedef struct tamis_transaction tamis_transaction;

// Bytes that are borrowed, and not NUL-terminated. `data` may be null if `len` is 0.
typedef struct tamis_bytes {
  const char *data;
  size_t len;
} tamis_bytes;

// Small records by key, kept by the host, say in memory that its processes share. Each `acquire`
// is followed by one `release` on the same thread, with the same key and no other call between.
// Any thread that evaluates rules may call them. Times are milliseconds since the Unix epoch.
typedef struct tamis_store {
  // Passed to both functions. It must outlast the compiler's rule sets and their transactions.
  void *context;
  // Locks the record and returns it, or no bytes if there is none or it has expired by `now`.
  struct tamis_bytes (*acquire)(void *context, struct tamis_bytes key, uint64_t now);
  // Replaces the record, or deletes it if `record` is empty, and unlocks it.
  void (*release)(void *context, struct tamis_bytes key, struct tamis_bytes record, uint64_t expiry);
} tamis_store;

// The value of a field. It borrows what it was made from and is not freed. Its members are
// private: make it with a `tamis_value_` function.
typedef struct tamis_value {
  uint32_t tag;
  int64_t number;
  struct tamis_bytes bytes;
  const struct tamis_bytes *keys;
  const struct tamis_value *items;
  size_t count;
} tamis_value;

// A rule that matched. Texts are empty where it has none. They can hold a client's bytes, so
// escape them where they are shown.
typedef struct tamis_match {
  struct tamis_bytes id;
  // Its `msg` or `description`.
  struct tamis_bytes message;
  // The SecLang variable that matched, such as "ARGS:q".
  struct tamis_bytes variable;
  // The value of that variable, after the rule's transformations.
  struct tamis_bytes value;
  // Its `logdata`.
  struct tamis_bytes data;
  // From 0, an emergency, to 7, as in syslog; or -1.
  int32_t severity;
} tamis_match;

// An entry within the threshold of a query.
typedef struct tamis_hit {
  // How many entries come before it; in a batch, `SIZE_MAX` where nothing matched.
  size_t position;
  // The Euclidean distance, or for PDQ the number of bits that differ.
  double distance;
  // The exact integer: the squared distance, or for PDQ the number of bits.
  uint32_t measure;
} tamis_hit;

// The PDQ hash of a picture.
typedef struct tamis_pdq {
  uint8_t hash[TAMIS_PDQ_SIZE];
  // How much detail the picture has, from 0 to 100.
  uint8_t quality;
} tamis_pdq;

// An entry that an uploaded picture matched. It is for the host's log, never for the client.
typedef struct tamis_image_hit {
  // The name that rules know the index by.
  struct tamis_bytes index;
  struct tamis_bytes id;
  // In bits.
  uint32_t distance;
} tamis_image_hit;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's latest error, or "". It is UTF-8, may have several lines, and lasts
// until this thread's next error.
const char *tamis_last_error(void);

// The version of the library, such as "1.2.3".
const char *tamis_version(void);

// The bytes of a NUL-terminated string, without the NUL. Null gives no bytes.
struct tamis_bytes tamis_str(const char *text);

// `len` bytes at `data`.
struct tamis_bytes tamis_slice(const void *data, size_t len);

// A compiler for the standard HTTP fields.
enum tamis_status tamis_compiler_new(struct tamis_compiler **out);

void tamis_compiler_free(struct tamis_compiler *compiler);

// Has messages name settings as the host's operators spell them: "c", the default, or "nginx".
enum tamis_status tamis_compiler_set_interface(struct tamis_compiler *compiler, const char *name);

// Forgets every field, for a host that has only its own.
enum tamis_status tamis_compiler_clear_fields(struct tamis_compiler *compiler);

// Declares a field that the host supplies. `type_name` is "Bytes", "Int", "Bool", "Ip", or a
// nesting such as "Map<Array<Bytes>>".
enum tamis_status tamis_compiler_add_field(struct tamis_compiler *compiler,
                                           const char *name,
                                           const char *type_name);

// Declares the fields of a JSON file such as `{"fields": {"tags": {"Array": "Bytes"}}}`.
enum tamis_status tamis_compiler_load_fields(struct tamis_compiler *compiler, const char *path);

// Looks up a standard or declared field, for `tamis_request_set_field`.
enum tamis_status tamis_field_new(const struct tamis_compiler *compiler,
                                  const char *name,
                                  tamis_field **out);

void tamis_field_free(tamis_field *field);

// Offers a list to rules as `$name`.
enum tamis_status tamis_compiler_add_list(struct tamis_compiler *compiler,
                                          const char *name,
                                          const tamis_list *list);

// Offers the lists of a JSON file: `{"name": [entries]}`.
enum tamis_status tamis_compiler_load_lists(struct tamis_compiler *compiler, const char *path);

// Adds a MaxMind-format database, for the `ip.src.` fields and SecLang's `@geoLookup`.
enum tamis_status tamis_compiler_load_geoip(struct tamis_compiler *compiler, const char *path);

// Keeps rate-limit counters and SecLang's collections with the host, not in this process.
enum tamis_status tamis_compiler_set_store(struct tamis_compiler *compiler,
                                           const struct tamis_store *store);

// Raises or lowers a limit by its name, such as "regex-size". Sizes are in bytes.
enum tamis_status tamis_compiler_set_limit(struct tamis_compiler *compiler,
                                           const char *name,
                                           uint64_t value);

// How many bytes of a body Wireshark-syntax rules inspect; 1 MiB by default.
enum tamis_status tamis_compiler_set_body_limit(struct tamis_compiler *compiler, size_t bytes);

// Whether the URI fields are normalised, as they are by default. The `raw.` fields never are.
enum tamis_status tamis_compiler_set_normalize_urls(struct tamis_compiler *compiler, bool yes);

// Whether `ne` is false of a missing value, as in Wireshark; not by default.
enum tamis_status tamis_compiler_set_missing_is_false(struct tamis_compiler *compiler, bool yes);

// Lets SecLang patterns that need backtracking load, with a budget of this many steps.
enum tamis_status tamis_compiler_set_backtracking_steps(struct tamis_compiler *compiler,
                                                        uint64_t steps);

// A list of addresses and ranges, integers, or texts, whichever its entries spell.
enum tamis_status tamis_list_new(const struct tamis_bytes *entries, size_t count, tamis_list **out);

// Reads a text file with one entry a line, a `.csv` file, or a JSON array.
enum tamis_status tamis_list_load(const char *path, tamis_list **out);

// Gives `list` the entries of `other`, at once, even for rules that other threads are running.
enum tamis_status tamis_list_replace(const tamis_list *list, const tamis_list *other);

void tamis_list_free(tamis_list *list);

// When the lock-out ends, if `record` is the counter of a client that a rate limit has locked out,
// and otherwise 0. A store that is full should keep such a record in preference to others.
uint64_t tamis_record_lockout_end(struct tamis_bytes record);

// A plain HTTP/1.1 request with no header. `uri` is the path and query, as sent.
enum tamis_status tamis_request_new(struct tamis_bytes method,
                                    struct tamis_bytes uri,
                                    tamis_request **out);

void tamis_request_free(tamis_request *request);

// Sets the protocol, such as "HTTP/2".
enum tamis_status tamis_request_set_version(tamis_request *request, struct tamis_bytes version);

// Adds a header after the others, even if one has that name.
enum tamis_status tamis_request_add_header(tamis_request *request,
                                           struct tamis_bytes name,
                                           struct tamis_bytes value);

// Sets a body that is all there, free of any transfer or content encoding.
enum tamis_status tamis_request_set_body(tamis_request *request, struct tamis_bytes body);

// Sets a body that is all there, and still has its `Content-Encoding`.
enum tamis_status tamis_request_set_encoded_body(tamis_request *request, struct tamis_bytes body);

// Sets the client's address: 4 or 16 bytes in network order, as in `sin_addr` or `sin6_addr`.
enum tamis_status tamis_request_set_ip(tamis_request *request, struct tamis_bytes address);

// Says whether the connection is encrypted.
enum tamis_status tamis_request_set_https(tamis_request *request, bool yes);

// Sets when it arrived, in milliseconds since the Unix epoch. Without it, rate limits go by the
// system's clock.
enum tamis_status tamis_request_set_time(tamis_request *request, uint64_t time);

// A response with no header and no body.
enum tamis_status tamis_response_new(uint16_t status_code, tamis_response **out);

void tamis_response_free(tamis_response *response);

// Adds a header after the others, even if one has that name.
enum tamis_status tamis_response_add_header(tamis_response *response,
                                            struct tamis_bytes name,
                                            struct tamis_bytes value);

// Sets a body that is all there, free of any transfer or content encoding.
enum tamis_status tamis_response_set_body(tamis_response *response, struct tamis_bytes body);

// Sets a body that is all there, and still has its `Content-Encoding`.
enum tamis_status tamis_response_set_encoded_body(tamis_response *response,
                                                  struct tamis_bytes body);

enum tamis_status tamis_response_status_code(const tamis_response *response, uint16_t *out);

// The `n`th header.
enum tamis_status tamis_response_header(const tamis_response *response,
                                        size_t n,
                                        struct tamis_bytes *name,
                                        struct tamis_bytes *value);

enum tamis_status tamis_response_body(const tamis_response *response, struct tamis_bytes *out);

struct tamis_value tamis_value_bytes(struct tamis_bytes bytes);

struct tamis_value tamis_value_int(int64_t number);

struct tamis_value tamis_value_bool(bool yes);

// An address of 4 or 16 bytes, in network order.
struct tamis_value tamis_value_ip(struct tamis_bytes address);

struct tamis_value tamis_value_array(const struct tamis_value *items, size_t count);

// A map from each of `keys` to the item at the same place. Of equal keys the last counts.
struct tamis_value tamis_value_map(const struct tamis_bytes *keys,
                                   const struct tamis_value *items,
                                   size_t count);

// Supplies a field. It overrides a value that would be derived from the request.
enum tamis_status tamis_request_set_field(tamis_request *request,
                                          const tamis_field *field,
                                          struct tamis_value value);

// Compiles files: rule sets in JSON or YAML, SecLang, or one expression, told apart by content.
// The message of `TAMIS_BAD_INPUT` shows every fault, with its file and line.
enum tamis_status tamis_rule_set_load(const struct tamis_compiler *compiler,
                                      const char *const *paths,
                                      size_t count,
                                      struct tamis_rule_set **out);

// Compiles the text of one file, which messages call `name`.
enum tamis_status tamis_rule_set_compile(const struct tamis_compiler *compiler,
                                         const char *name,
                                         struct tamis_bytes text,
                                         struct tamis_rule_set **out);

void tamis_rule_set_free(struct tamis_rule_set *rules);

// The `n`th thing that was accepted but deserves a look, with its file and line.
enum tamis_status tamis_rule_set_warning(const struct tamis_rule_set *rules,
                                         size_t n,
                                         struct tamis_bytes *out);

// The name of the `n`th field that the rules read and that only the host can supply.
enum tamis_status tamis_rule_set_host_field(const struct tamis_rule_set *rules,
                                            size_t n,
                                            struct tamis_bytes *out);

// Checks that the rules can do their job in a server that sets the fields named in `supplied`. It
// gives `TAMIS_BAD_INPUT` if a rule reads any other host field, or if the files only edit rules
// that they lack.
enum tamis_status tamis_rule_set_check_for_server(const struct tamis_rule_set *rules,
                                                  const char *const *supplied,
                                                  size_t count);

// How many bytes of a request's body the rules inspect. With `TAMIS_NONE` no rule reads it, so the
// host need not.
enum tamis_status tamis_rule_set_request_body_limit(const struct tamis_rule_set *rules,
                                                    size_t *out);

// The same for a response's body.
enum tamis_status tamis_rule_set_response_body_limit(const struct tamis_rule_set *rules,
                                                     size_t *out);

// Whether a rule may take milliseconds, as when it hashes a picture, so that an event loop should
// check request bodies on another thread.
enum tamis_status tamis_rule_set_may_block(const struct tamis_rule_set *rules, bool *out);

// Judges a request that is all there, as a server would. `response` may be null; if it is not, it is judged next, and
// SecLang's logging phase runs.
enum tamis_status tamis_rule_set_evaluate(const struct tamis_rule_set *rules,
                                          const tamis_request *request,
                                          const tamis_response *response,
                                          tamis_verdict **out);

// Compiles one Wireshark-syntax expression. Many run much faster as a rule set.
enum tamis_status tamis_filter_compile(const struct tamis_compiler *compiler,
                                       struct tamis_bytes expression,
                                       tamis_filter **out);

void tamis_filter_free(tamis_filter *filter);

// Whether the expression is true of a request.
enum tamis_status tamis_filter_matches(const tamis_filter *filter,
                                       const tamis_request *request,
                                       bool *out);

// A copy of `base` that shares its buffer limit, or the defaults if `base` is null.
enum tamis_status tamis_policy_new(const tamis_policy *base, tamis_policy **out);

void tamis_policy_free(tamis_policy *policy);

// Whether inspections report verdicts without applying them; not by default.
enum tamis_status tamis_policy_set_detect_only(tamis_policy *policy, bool yes);

// Whether a kind of failure is refused or passed. By default "invalid_host", "partial_request" and
// "internal_error" are refused, and "partial_response" is passed.
enum tamis_status tamis_policy_set_refuses(tamis_policy *policy, const char *failure, bool yes);

// How long a held body may pause, or lag behind 1 KiB a second; 30 seconds by default.
enum tamis_status tamis_policy_set_body_timeout(tamis_policy *policy, uint64_t milliseconds);

// How many bytes the bodies of all inspections may take together; 256 MiB by default.
enum tamis_status tamis_policy_set_buffer_limit(tamis_policy *policy, size_t bytes);

// Replaces the policy by which these rules refuse what they cannot inspect.
enum tamis_status tamis_rule_set_set_policy(struct tamis_rule_set *rules,
                                            const tamis_policy *policy);

// Takes a request whose head has arrived. If `policy` is null, that of the rules applies.
enum tamis_status tamis_inspection_new(const struct tamis_rule_set *rules,
                                       const tamis_policy *policy,
                                       const tamis_request *request,
                                       struct tamis_inspection **out);

// Frees it at any step, running no more rules.
void tamis_inspection_free(struct tamis_inspection *inspection);

// Gives the request's site its own rate-limit counters and SecLang collections, apart from those of
// other sites that share the store. Call it before `tamis_inspection_request_head`.
enum tamis_status tamis_inspection_set_site(struct tamis_inspection *inspection,
                                            struct tamis_bytes name);

// Starts on the request. `has_body` is false if the server knows that there is none.
enum tamis_status tamis_inspection_request_head(struct tamis_inspection *inspection,
                                                bool has_body,
                                                enum tamis_step *out);

// The `n`th header to set on the request before it is forwarded, in place of those of that name.
// Ask once the step says to send the request on.
enum tamis_status tamis_inspection_request_edit(const struct tamis_inspection *inspection,
                                                size_t n,
                                                struct tamis_bytes *name,
                                                struct tamis_bytes *value);

// Starts on the response to a request that was forwarded.
enum tamis_status tamis_inspection_response_head(struct tamis_inspection *inspection,
                                                 const tamis_response *response,
                                                 bool has_body,
                                                 enum tamis_step *out);

// Shows the next bytes of the body, as they are on the wire, and gives how many were taken.
enum tamis_status tamis_inspection_chunk(struct tamis_inspection *inspection,
                                         struct tamis_bytes chunk,
                                         size_t *taken);

// How many milliseconds to wait for the next chunk of a held body, `elapsed` milliseconds after
// the step that asked for it.
enum tamis_status tamis_inspection_read_timeout(struct tamis_inspection *inspection,
                                                uint64_t elapsed,
                                                uint64_t *out);

// Says that no more chunks will be shown. At least `unread` bytes follow those that were taken.
enum tamis_status tamis_inspection_end(struct tamis_inspection *inspection,
                                       uint64_t unread,
                                       enum tamis_step *out);

// The bytes that were taken of the current message's body, for the server to send on. Ask once the
// body has ended. They last until the inspection is freed.
enum tamis_status tamis_inspection_held_body(struct tamis_inspection *inspection,
                                             struct tamis_bytes *out);

// Says that the server cannot go on with the current message. `cause` is a `TAMIS_ABORT_` value.
enum tamis_status tamis_inspection_abort(struct tamis_inspection *inspection,
                                         uint32_t cause,
                                         enum tamis_step *out);

// Runs the rules that `TAMIS_STEP_OFFLOAD` stands for.
enum tamis_status tamis_inspection_run(struct tamis_inspection *inspection, enum tamis_step *out);

// Says, in answer to `TAMIS_STEP_REPLY` with a challenge, that the client has already passed it.
enum tamis_status tamis_inspection_waive_challenge(struct tamis_inspection *inspection,
                                                   enum tamis_step *out);

// Runs SecLang's logging phase. Call it for every request, even one whose client has left.
enum tamis_status tamis_inspection_finish(struct tamis_inspection *inspection);

// The id to show on a block page and in the log: 16 hexadecimal digits, borrowed from the inspection.
enum tamis_status tamis_inspection_id(const struct tamis_inspection *inspection,
                                      struct tamis_bytes *out);

// The verdict so far, borrowed from the inspection. Under detection, it is what would have been done.
enum tamis_status tamis_inspection_verdict(const struct tamis_inspection *inspection,
                                           const tamis_verdict **out);

// Starts judging a request whose headers have arrived.
enum tamis_status tamis_transaction_new(const struct tamis_rule_set *rules,
                                        const tamis_request *request,
                                        struct tamis_transaction **out);

// Frees it at any stage, running no more rules.
void tamis_transaction_free(struct tamis_transaction *transaction);

// Says that bodies are given as on the wire, so that `gzip` and `deflate` are undone before the
// rules see them. The limits on a body then bound both its forms.
enum tamis_status tamis_transaction_inflate_bodies(struct tamis_transaction *transaction);

// Runs the rules that need no body. Wireshark-syntax rules may all wait for the next check.
enum tamis_status tamis_transaction_check_request_headers(struct tamis_transaction *transaction,
                                                          enum tamis_action *out);

// Adds to the request's body. Past `tamis_rule_set_request_body_limit`, bytes are only counted.
enum tamis_status tamis_transaction_append_request_body(struct tamis_transaction *transaction,
                                                        struct tamis_bytes chunk);

// Counts the rest of the request's body, which the host will not show.
enum tamis_status tamis_transaction_omit_request_body(struct tamis_transaction *transaction,
                                                      uint64_t bytes);

// Runs the rest of the request's rules. Call it before passing a request on, even with no body.
enum tamis_status tamis_transaction_check_request_body(struct tamis_transaction *transaction,
                                                       enum tamis_action *out);

// How much of the request's body was inspected, once it is checked.
enum tamis_status tamis_transaction_request_coverage(struct tamis_transaction *transaction,
                                                     enum tamis_coverage *out);

// Runs the rules on a response's status and headers.
enum tamis_status tamis_transaction_check_response_headers(struct tamis_transaction *transaction,
                                                           const tamis_response *response,
                                                           enum tamis_action *out);

// Whether a rule reads the body of this response, given its media type.
enum tamis_status tamis_transaction_needs_response_body(struct tamis_transaction *transaction,
                                                        bool *out);

// Adds to the response's body. Past `tamis_rule_set_response_body_limit`, bytes are only counted.
enum tamis_status tamis_transaction_append_response_body(struct tamis_transaction *transaction,
                                                         struct tamis_bytes chunk);

// Counts the rest of the response's body, which the host will not show.
enum tamis_status tamis_transaction_omit_response_body(struct tamis_transaction *transaction,
                                                       uint64_t bytes);

// Runs the rules on a response's body.
enum tamis_status tamis_transaction_check_response_body(struct tamis_transaction *transaction,
                                                        enum tamis_action *out);

// How much of the response's body was inspected, once it is checked.
enum tamis_status tamis_transaction_response_coverage(struct tamis_transaction *transaction,
                                                      enum tamis_coverage *out);

// Runs SecLang's logging phase, and no other: a check that was never made stays unmade.
enum tamis_status tamis_transaction_finish(struct tamis_transaction *transaction);

// The verdict so far, borrowed from the transaction.
enum tamis_status tamis_transaction_verdict(const struct tamis_transaction *transaction,
                                            const tamis_verdict **out);

// Frees a verdict from `tamis_rule_set_evaluate`.
void tamis_verdict_free(tamis_verdict *verdict);

enum tamis_status tamis_verdict_action(const tamis_verdict *verdict, enum tamis_action *out);

// The action as rule files and `tamis eval` spell it, such as "block".
enum tamis_status tamis_verdict_action_name(const tamis_verdict *verdict, struct tamis_bytes *out);

// The id of the rule that ended evaluation. `TAMIS_NONE` if none did, or if the policy refused it.
enum tamis_status tamis_verdict_rule(const tamis_verdict *verdict, struct tamis_bytes *out);

// What to answer: a status, with a redirect's `Location` or the rule's own page. `TAMIS_NONE` if
// the request is allowed.
enum tamis_status tamis_verdict_reply(const tamis_verdict *verdict, const tamis_response **out);

// The `n`th rule that matched. Of SecLang rules, only those that log count.
enum tamis_status tamis_verdict_match(const tamis_verdict *verdict,
                                      size_t n,
                                      struct tamis_match *out);

// The same for a log. It has no value and no data, no macro that may quote the traffic, and no key
// of a variable that does not look like a name.
enum tamis_status tamis_verdict_match_redacted(const tamis_verdict *verdict,
                                               size_t n,
                                               struct tamis_match *out);

// The `tag`th tag or category of the `n`th match.
enum tamis_status tamis_verdict_match_tag(const tamis_verdict *verdict,
                                          size_t n,
                                          size_t tag,
                                          struct tamis_bytes *out);

// The `n`th thing that kept the rules from doing all that they say, in words for an operator.
enum tamis_status tamis_verdict_notice(const tamis_verdict *verdict,
                                       size_t n,
                                       struct tamis_bytes *out);

// The code of the `n`th notice, such as "request_body_truncated".
enum tamis_status tamis_verdict_notice_code(const tamis_verdict *verdict,
                                            size_t n,
                                            struct tamis_bytes *out);

// How much of the request's body was inspected.
enum tamis_status tamis_verdict_request_coverage(const tamis_verdict *verdict,
                                                 enum tamis_coverage *out);

// The same for the response.
enum tamis_status tamis_verdict_response_coverage(const tamis_verdict *verdict,
                                                  enum tamis_coverage *out);

// The `n`th of the host's products that a `skip` rule named.
enum tamis_status tamis_verdict_skipped_product(const tamis_verdict *verdict,
                                                size_t n,
                                                struct tamis_bytes *out);

// The Core Rule Set's score for the request. `TAMIS_NONE` if those rules did not run.
enum tamis_status tamis_verdict_anomaly_score(const tamis_verdict *verdict, int64_t *out);

// The same for the response.
enum tamis_status tamis_verdict_response_anomaly_score(const tamis_verdict *verdict, int64_t *out);

// An empty index for hashes of `TAMIS_L2_SIZE` or `TAMIS_PDQ_SIZE` bytes.
enum tamis_status tamis_hash_index_new(size_t hash_size, tamis_hash_index **out);

// Maps an index file. Replace a mapped file only by renaming another over it.
enum tamis_status tamis_hash_index_open(const char *path, tamis_hash_index **out);

// Reads and indexes a list, in any format that `tamis hash build` reads.
enum tamis_status tamis_hash_index_load(const char *path, tamis_hash_index **out);

void tamis_hash_index_free(tamis_hash_index *index);

// Writes an index file, atomically.
enum tamis_status tamis_hash_index_save(tamis_hash_index *index, const char *path);

// Catches up with the file given to `tamis_hash_index_open`, and says whether that had changed. An
// error leaves it as it was. An index made in any other way has no file, so it never changes.
enum tamis_status tamis_hash_index_reload(tamis_hash_index *index, bool *changed);

// The number of entries, disabled ones included.
enum tamis_status tamis_hash_index_len(const tamis_hash_index *index, size_t *out);

// The bytes in each of its hashes.
enum tamis_status tamis_hash_index_hash_size(const tamis_hash_index *index, size_t *out);

// Finds the `capacity` nearest entries within `threshold`, or as many as there are, nearest first.
// Ties go to the earliest entry. The threshold is inclusive, and may be `INFINITY`.
enum tamis_status tamis_hash_index_search(const tamis_hash_index *index,
                                          struct tamis_bytes query,
                                          double threshold,
                                          size_t capacity,
                                          struct tamis_hit *hits,
                                          size_t *count);

// Finds the nearest entry for each of `count` queries that lie end to end, faster than one by one.
// `hits` has room for `count`. With 0 `threads`, every core is used.
enum tamis_status tamis_hash_index_nearest_batch(const tamis_hash_index *index,
                                                 struct tamis_bytes queries,
                                                 size_t count,
                                                 double threshold,
                                                 size_t threads,
                                                 struct tamis_hit *hits);

// Copies the id of the entry at `position` as `snprintf` would: NUL-terminated, and cut to fit
// `capacity`. `len` is that of the whole id.
enum tamis_status tamis_hash_index_id(const tamis_hash_index *index,
                                      size_t position,
                                      size_t capacity,
                                      char *buffer,
                                      size_t *len);

// The `n`th label of the entry at `position`, such as "category=A1".
enum tamis_status tamis_hash_index_label(const tamis_hash_index *index,
                                         size_t position,
                                         size_t n,
                                         struct tamis_bytes *out);

// No changes yet, for hashes of `TAMIS_L2_SIZE` or `TAMIS_PDQ_SIZE` bytes.
enum tamis_status tamis_changes_new(size_t hash_size, tamis_changes **out);

void tamis_changes_free(tamis_changes *changes);

// Adds an entry, replacing any that has its id. One with an empty id is given a number.
enum tamis_status tamis_changes_add(tamis_changes *changes,
                                    struct tamis_bytes id,
                                    struct tamis_bytes hash,
                                    const struct tamis_bytes *labels,
                                    size_t label_count);

// Adds hashes that lie end to end. Each is given a number.
enum tamis_status tamis_changes_add_hashes(tamis_changes *changes, struct tamis_bytes hashes);

// Removes the entry with this id, if there is one.
enum tamis_status tamis_changes_remove(tamis_changes *changes, struct tamis_bytes id);

// Keeps the entry with this id out of every answer, even if it is added again.
enum tamis_status tamis_changes_disable(tamis_changes *changes, struct tamis_bytes id);

// Undoes `tamis_changes_disable`.
enum tamis_status tamis_changes_enable(tamis_changes *changes, struct tamis_bytes id);

// Applies all of the changes or none, in memory. Either way `changes` is left empty.
enum tamis_status tamis_changes_apply(tamis_changes *changes, tamis_hash_index *index);

// The same for an index file, atomically and in turn with any other writer.
enum tamis_status tamis_changes_apply_to_file(tamis_changes *changes, const char *path);

// Hashes a JPEG, PNG, GIF, WebP, BMP or TIFF file that is in memory. One of more than `max_pixels`
// is refused from its header; 0 means 120 million.
enum tamis_status tamis_pdq_from_image(struct tamis_bytes file,
                                       uint64_t max_pixels,
                                       struct tamis_pdq *out);

// Hashes 8-bit pixels, row by row from the top with no padding. They have 1 to 4 `channels`: grey,
// grey and alpha, RGB or RGBA.
enum tamis_status tamis_pdq_from_pixels(struct tamis_bytes pixels,
                                        size_t width,
                                        size_t height,
                                        size_t channels,
                                        struct tamis_pdq *out);

// Offers an index file or a list of PDQ hashes to rules, as `image_listed(bytes, "name")`.
enum tamis_status tamis_compiler_load_image_index(struct tamis_compiler *compiler,
                                                  const char *name,
                                                  const char *path,
                                                  double threshold);

// The `n`th entry that `image_listed` found.
enum tamis_status tamis_verdict_image_hit(const tamis_verdict *verdict,
                                          size_t n,
                                          struct tamis_image_hit *out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TAMIS_H */
