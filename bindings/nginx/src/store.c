// Rate-limit counters and SecLang's collections, in memory that the workers share and that outlasts
// a reload. When it is full, the records used least recently make room.

#include "store.h"
#include "compile.h"

typedef struct {
    ngx_rbtree_t by_key;
    ngx_rbtree_node_t sentinel;
    ngx_queue_t by_use;
} table_t;

// Its key and then its contents follow it.
typedef struct {
    ngx_str_node_t node;
    ngx_queue_t use;
    uint64_t expiry;
    size_t len;
} record_t;

static ngx_slab_pool_t *slabs_of(void *zone) {
    return (ngx_slab_pool_t *)((ngx_shm_zone_t *)zone)->shm.addr;
}

static u_char *contents_of(record_t *record) {
    return record->node.str.data + record->node.str.len;
}

static record_t *find(table_t *table, tamis_bytes key) {
    ngx_str_t text = {key.len, (u_char *)key.data};
    return (record_t *)ngx_str_rbtree_lookup(&table->by_key, &text, ngx_crc32_short(text.data, text.len));
}

static void forget(ngx_slab_pool_t *slabs, record_t *record) {
    ngx_rbtree_delete(&((table_t *)slabs->data)->by_key, &record->node.node);
    ngx_queue_remove(&record->use);
    ngx_slab_free_locked(slabs, record);
}

static record_t *insert(ngx_slab_pool_t *slabs, tamis_bytes key, size_t len) {
    table_t *table = slabs->data;
    size_t size = sizeof(record_t) + key.len + len;
    // One huge record must not push out all the others.
    if (size > (size_t)(slabs->end - slabs->start) / 16) return NULL;
    record_t *record;
    while ((record = ngx_slab_alloc_locked(slabs, size)) == NULL) {
        if (ngx_queue_empty(&table->by_use)) return NULL;
        forget(slabs, ngx_queue_data(ngx_queue_last(&table->by_use), record_t, use));
    }
    record->node.str = (ngx_str_t){key.len, (u_char *)(record + 1)};
    ngx_memcpy(record->node.str.data, key.data, key.len);
    record->node.node.key = ngx_crc32_short(record->node.str.data, key.len);
    record->len = len;
    ngx_rbtree_insert(&table->by_key, &record->node.node);
    ngx_queue_insert_head(&table->by_use, &record->use);
    return record;
}

static tamis_bytes acquire(void *zone, tamis_bytes key, uint64_t now) {
    ngx_slab_pool_t *slabs = slabs_of(zone);
    ngx_shmtx_lock(&slabs->mutex);
    record_t *record = find(slabs->data, key);
    return record && record->expiry > now ? tamis_slice(contents_of(record), record->len) : tamis_slice(NULL, 0);
}

static void release(void *zone, tamis_bytes key, tamis_bytes contents, uint64_t expiry) {
    ngx_slab_pool_t *slabs = slabs_of(zone);
    record_t *record = find(slabs->data, key);
    if (record) forget(slabs, record);
    if (contents.len > 0 && (record = insert(slabs, key, contents.len))) {
        ngx_memcpy(contents_of(record), contents.data, contents.len);
        record->expiry = expiry;
    }
    ngx_shmtx_unlock(&slabs->mutex);
}

static ngx_int_t init_zone(ngx_shm_zone_t *zone, void *kept) {
    ngx_slab_pool_t *slabs = slabs_of(zone);
    if (kept) return NGX_OK;
    table_t *table = slabs->data = ngx_slab_alloc(slabs, sizeof *table);
    if (table == NULL) return NGX_ERROR;
    ngx_rbtree_init(&table->by_key, &table->sentinel, ngx_str_rbtree_insert_value);
    ngx_queue_init(&table->by_use);
    slabs->log_nomem = 0;
    return NGX_OK;
}

char *ngx_http_tamis_add_store(ngx_conf_t *cf, ngx_http_tamis_main_conf_t *main) {
    static ngx_str_t name = ngx_string("tamis_store");
    if (main->store_size < 8 * ngx_pagesize) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "tamis_store_size must be at least %uik", 8 * ngx_pagesize / 1024);
        return NGX_CONF_ERROR;
    }
    ngx_shm_zone_t *zone = ngx_shared_memory_add(cf, &name, main->store_size, &ngx_http_tamis_module);
    if (zone == NULL) return NGX_CONF_ERROR;
    zone->init = init_zone;
    // After a reload nginx passes this to init_zone, if it has kept the memory.
    zone->data = main;
    return ngx_http_tamis_checked(cf, tamis_compiler_set_store(main->compiler, &(tamis_store){zone, acquire, release}));
}
