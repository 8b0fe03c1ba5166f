// Rate-limit counters and SecLang's collections, in memory that the workers share and that outlasts
// a reload. When it is full, the records used least recently make room, and lock-outs in force go last.
//
// nginx's allocator keeps each page to one size, so room for another size would take evicting until
// a whole page is free. A record is therefore a chain of blocks that all have the same size.

#include "store.h"
#include "compile.h"

#include <ngx_sha1.h>

enum { BLOCK_SIZE = 128, DIGEST_SIZE = 20 };

typedef struct block_s {
    struct block_s *next;
    u_char bytes[BLOCK_SIZE - sizeof(void *)];
} block_t;

// The first block of a record. The contents start in the rest of it.
typedef struct {
    block_t *next;
    ngx_rbtree_node_t node;
    ngx_queue_t use;
    uint64_t expiry, lockout_end;
    uint32_t len;
    u_char digest[DIGEST_SIZE];
} record_t;

typedef struct {
    ngx_rbtree_t by_digest;
    ngx_rbtree_node_t sentinel;
    // Each is in order of use, the latest first.
    ngx_queue_t ordinary, lockouts;
    size_t blocks, lockout_blocks;
} table_t;

// What one process knows of the store. All but `zone` belongs to the thread that has the lock.
typedef struct {
    ngx_shm_zone_t *zone;
    uint64_t now;
    u_char digest[DIGEST_SIZE];
    size_t max_len;
    u_char *contents;
} store_t;

static ngx_slab_pool_t *slabs_of(ngx_shm_zone_t *zone) {
    return (ngx_slab_pool_t *)zone->shm.addr;
}

static record_t *record_at(ngx_rbtree_node_t *node) {
    return (record_t *)((u_char *)node - offsetof(record_t, node));
}

// The link at which the record with this digest hangs, or would hang, and the node that it is in.
static ngx_rbtree_node_t **descend(ngx_rbtree_node_t **link, ngx_rbtree_node_t *sentinel, u_char *digest,
                                   ngx_rbtree_node_t **parent) {
    for (int order; *link != sentinel && (order = ngx_memcmp(digest, record_at(*link)->digest, DIGEST_SIZE));) {
        *parent = *link;
        link = order < 0 ? &(*link)->left : &(*link)->right;
    }
    return link;
}

static void hang(ngx_rbtree_node_t *root, ngx_rbtree_node_t *node, ngx_rbtree_node_t *sentinel) {
    *descend(&root, sentinel, record_at(node)->digest, &node->parent) = node;
    node->left = node->right = sentinel;
    ngx_rbt_red(node);
}

static record_t *find(table_t *table, u_char *digest) {
    ngx_rbtree_node_t *parent, *node = *descend(&table->by_digest.root, &table->sentinel, digest, &parent);
    return node == &table->sentinel ? NULL : record_at(node);
}

static size_t blocks_for(size_t len) {
    size_t room = sizeof(block_t) - sizeof(void *);
    return (sizeof(record_t) - sizeof(void *) + len + room - 1) / room;
}

// Copies a record's contents out to `bytes`, or in from there.
static void copy(record_t *record, u_char *bytes, bool is_out) {
    block_t *block = (block_t *)record;
    for (size_t start = sizeof *record, done = 0; done < record->len; block = block->next) {
        u_char *piece = (u_char *)block + start;
        size_t len = ngx_min(record->len - done, BLOCK_SIZE - start);
        ngx_memcpy(is_out ? bytes + done : piece, is_out ? piece : bytes + done, len);
        done += len;
        start = offsetof(block_t, bytes);
    }
}

static void free_blocks(ngx_slab_pool_t *slabs, block_t *block) {
    for (block_t *next; block; block = next) {
        next = block->next;
        ngx_slab_free_locked(slabs, block);
        ((table_t *)slabs->data)->blocks--;
    }
}

static void forget(ngx_slab_pool_t *slabs, record_t *record) {
    table_t *table = slabs->data;
    ngx_rbtree_delete(&table->by_digest, &record->node);
    ngx_queue_remove(&record->use);
    if (record->lockout_end) table->lockout_blocks -= blocks_for(record->len);
    free_blocks(slabs, (block_t *)record);
}

static record_t *oldest(ngx_queue_t *queue) {
    return ngx_queue_empty(queue) ? NULL : ngx_queue_data(ngx_queue_last(queue), record_t, use);
}

// Lock-outs never take the last eighth of the room, or no other client could be counted.
static record_t *victim(table_t *table, uint64_t now) {
    record_t *ordinary = oldest(&table->ordinary), *lockout = oldest(&table->lockouts);
    if (ordinary == NULL || lockout == NULL) return ordinary ? ordinary : lockout;
    return lockout->lockout_end <= now || table->lockout_blocks > table->blocks / 8 * 7 ? lockout : ordinary;
}

static block_t *allocate(ngx_slab_pool_t *slabs, size_t count, uint64_t now) {
    table_t *table = slabs->data;
    block_t *chain = NULL;
    while (count > 0) {
        block_t *block = ngx_slab_alloc_locked(slabs, BLOCK_SIZE);
        record_t *evicted = block ? NULL : victim(table, now);
        if (block) {
            block->next = chain;
            chain = block;
            table->blocks++;
            count--;
        } else if (evicted) {
            forget(slabs, evicted);
        } else {
            free_blocks(slabs, chain);
            return NULL;
        }
    }
    return chain;
}

static void insert(store_t *store, tamis_bytes contents, uint64_t expiry) {
    ngx_slab_pool_t *slabs = slabs_of(store->zone);
    table_t *table = slabs->data;
    record_t *record = (record_t *)allocate(slabs, blocks_for(contents.len), store->now);
    if (record == NULL) return;
    uint64_t lockout_end = tamis_record_lockout_end(contents);
    record->lockout_end = lockout_end > store->now ? lockout_end : 0;
    record->expiry = expiry;
    record->len = contents.len;
    ngx_memcpy(record->digest, store->digest, DIGEST_SIZE);
    copy(record, (u_char *)contents.data, false);
    ngx_rbtree_insert(&table->by_digest, &record->node);
    ngx_queue_t *queue = record->lockout_end ? &table->lockouts : &table->ordinary;
    ngx_queue_insert_head(queue, &record->use);
    if (record->lockout_end) table->lockout_blocks += blocks_for(record->len);
}

static tamis_bytes acquire(void *context, tamis_bytes key, uint64_t now) {
    store_t *store = context;
    ngx_slab_pool_t *slabs = slabs_of(store->zone);
    ngx_sha1_t hash;
    ngx_sha1_init(&hash);
    ngx_sha1_update(&hash, key.data, key.len);
    ngx_shmtx_lock(&slabs->mutex);
    ngx_sha1_final(store->digest, &hash);
    store->now = now;
    record_t *record = find(slabs->data, store->digest);
    if (record == NULL || record->expiry <= now) return tamis_slice(NULL, 0);
    copy(record, store->contents, true);
    return tamis_slice(store->contents, record->len);
}

static void release(void *context, tamis_bytes key, tamis_bytes contents, uint64_t expiry) {
    store_t *store = context;
    ngx_slab_pool_t *slabs = slabs_of(store->zone);
    record_t *record = find(slabs->data, store->digest);
    if (record) forget(slabs, record);
    if (contents.len > 0 && contents.len <= store->max_len) insert(store, contents, expiry);
    ngx_shmtx_unlock(&slabs->mutex);
}

static ngx_int_t init_zone(ngx_shm_zone_t *zone, void *kept) {
    ngx_slab_pool_t *slabs = slabs_of(zone);
    if (kept) return NGX_OK;
    table_t *table = slabs->data = ngx_slab_calloc(slabs, sizeof *table);
    if (table == NULL) return NGX_ERROR;
    ngx_rbtree_init(&table->by_digest, &table->sentinel, hang);
    ngx_queue_init(&table->ordinary);
    ngx_queue_init(&table->lockouts);
    slabs->log_nomem = 0;
    return NGX_OK;
}

char *ngx_http_tamis_add_store(ngx_conf_t *cf, ngx_http_tamis_main_conf_t *main) {
    static ngx_str_t name = ngx_string("tamis_store");
    if (main->store_size < 8 * ngx_pagesize) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "tamis_store_size must be at least %uik", 8 * ngx_pagesize / 1024);
        return NGX_CONF_ERROR;
    }
    store_t *store = ngx_pcalloc(cf->pool, sizeof *store);
    if (store == NULL) return NGX_CONF_ERROR;
    // One huge record must not push out all the others.
    store->max_len = ngx_min(main->store_size / 16, NGX_MAX_INT32_VALUE);
    store->contents = ngx_pnalloc(cf->pool, store->max_len);
    store->zone = ngx_shared_memory_add(cf, &name, main->store_size, &ngx_http_tamis_module);
    if (store->contents == NULL || store->zone == NULL) return NGX_CONF_ERROR;
    store->zone->init = init_zone;
    // After a reload nginx passes this to init_zone, if it has kept the memory.
    store->zone->data = store;
    tamis_store functions = {store, acquire, release};
    return ngx_http_tamis_checked(cf, tamis_compiler_set_store(main->compiler, &functions));
}
