// The module and its directives.

#include "compile.h"
#include "fields.h"
#include "report.h"
#include "request.h"
#include "response.h"
#include "store.h"
#include "tee.h"

#define EVERYWHERE (NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF)
#define MAIN(name, arguments, set, offset) \
    {ngx_string(name), NGX_HTTP_MAIN_CONF | arguments, set, NGX_HTTP_MAIN_CONF_OFFSET, offset, NULL}
#define SETTING(name, set, member) \
    MAIN(name, NGX_CONF_TAKE1, set, offsetof(ngx_http_tamis_main_conf_t, member))
#define CHOICE(name, member, choices)                                                                 \
    {ngx_string(name), EVERYWHERE | NGX_CONF_TAKE1, ngx_conf_set_enum_slot, NGX_HTTP_LOC_CONF_OFFSET, \
     offsetof(ngx_http_tamis_loc_conf_t, member), choices}

static ngx_conf_enum_t modes[] = {{ngx_string("off"), NGX_HTTP_TAMIS_OFF},
                                  {ngx_string("on"), NGX_HTTP_TAMIS_ON},
                                  {ngx_string("detect"), NGX_HTTP_TAMIS_DETECT},
                                  {ngx_null_string, 0}};
static ngx_conf_enum_t policies[] = {{ngx_string("refuse"), 1}, {ngx_string("pass"), 0}, {ngx_null_string, 0}};
static ngx_conf_enum_t levels[] = {{ngx_string("error"), NGX_LOG_ERR},
                                   {ngx_string("warn"), NGX_LOG_WARN},
                                   {ngx_string("notice"), NGX_LOG_NOTICE},
                                   {ngx_string("info"), NGX_LOG_INFO},
                                   {ngx_null_string, 0}};

// The `n`th argument of the current directive. nginx ends each with a NUL.
static ngx_str_t argument(ngx_conf_t *cf, ngx_uint_t n) {
    return ((ngx_str_t *)cf->args->elts)[n];
}

static tamis_compiler *compiler(void *main) {
    return ((ngx_http_tamis_main_conf_t *)main)->compiler;
}

static char *add_rules(ngx_conf_t *cf, ngx_command_t *cmd, void *data) {
    ngx_http_tamis_loc_conf_t *conf = data;
    if (conf->paths == NULL) {
        conf->paths = ngx_array_create(cf->pool, 2, sizeof(const char *));
        conf->named_at = *cf->conf_file;
        ngx_str_t name = cf->conf_file->file.name;
        conf->named_at.file.name.data = ngx_pnalloc(cf->pool, name.len + 1);
        if (conf->paths == NULL || conf->named_at.file.name.data == NULL) return NGX_CONF_ERROR;
        ngx_cpystrn(conf->named_at.file.name.data, name.data, name.len + 1);
    }
    for (ngx_uint_t n = 1; n < cf->args->nelts; n++) {
        const char **path = ngx_array_push(conf->paths);
        if (path == NULL) return NGX_CONF_ERROR;
        bool inherits = ngx_strcmp(argument(cf, n).data, "inherit") == 0;
        *path = inherits ? NULL : ngx_http_tamis_path(cf, argument(cf, n));
        if (*path == NULL && !inherits) return NGX_CONF_ERROR;
    }
    return NGX_CONF_OK;
}

static char *add_list(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    tamis_list *list = NULL;
    tamis_status status = tamis_list_load(ngx_http_tamis_path(cf, argument(cf, 2)), &list);
    if (status == TAMIS_OK) status = tamis_compiler_add_list(compiler(main), (char *)argument(cf, 1).data, list);
    tamis_list_free(list);
    return ngx_http_tamis_checked(cf, status);
}

static char *add_lists(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    const char *path = ngx_http_tamis_path(cf, argument(cf, 1));
    return ngx_http_tamis_checked(cf, tamis_compiler_load_lists(compiler(main), path));
}

static char *add_fields(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    const char *path = ngx_http_tamis_path(cf, argument(cf, 1));
    return ngx_http_tamis_checked(cf, tamis_compiler_load_fields(compiler(main), path));
}

static char *add_geoip(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    const char *path = ngx_http_tamis_path(cf, argument(cf, 1));
    return ngx_http_tamis_checked(cf, tamis_compiler_load_geoip(compiler(main), path));
}

static char *add_image_index(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    ngx_int_t bits = TAMIS_PDQ_THRESHOLD;
    if (cf->args->nelts > 3) bits = ngx_atoi(argument(cf, 3).data, argument(cf, 3).len);
    if (bits == NGX_ERROR) return "takes a name, a file, and optionally a number of bits";
    const char *name = (char *)argument(cf, 1).data, *path = ngx_http_tamis_path(cf, argument(cf, 2));
    return ngx_http_tamis_checked(cf, tamis_compiler_load_image_index(compiler(main), name, path, bits));
}

static char *set_limit(ngx_conf_t *cf, ngx_command_t *cmd, void *main) {
    const char *name = (char *)argument(cf, 1).data;
    ngx_str_t written = argument(cf, 2);
    off_t value = ngx_parse_offset(&written);
    if (value == NGX_ERROR) return "takes the name of a limit, and a number or a size";
    if (ngx_strcmp(name, "store-size") == 0) return "cannot size the shared store; use \"tamis_store_size\"";
    return ngx_http_tamis_checked(cf, tamis_compiler_set_limit(compiler(main), name, value));
}

static ngx_command_t commands[] = {
    {ngx_string("tamis_rules"), EVERYWHERE | NGX_CONF_1MORE, add_rules, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL},
    {ngx_string("tamis_field"), EVERYWHERE | NGX_CONF_TAKE2, ngx_http_tamis_field, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL},
    {ngx_string("tamis_body_timeout"), EVERYWHERE | NGX_CONF_TAKE1, ngx_conf_set_msec_slot, NGX_HTTP_LOC_CONF_OFFSET,
     offsetof(ngx_http_tamis_loc_conf_t, body_timeout), NULL},
    {ngx_string("tamis_site"), EVERYWHERE | NGX_CONF_TAKE1, ngx_conf_set_str_slot, NGX_HTTP_LOC_CONF_OFFSET,
     offsetof(ngx_http_tamis_loc_conf_t, site), NULL},
    CHOICE("tamis", mode, modes),
    CHOICE("tamis_invalid_host", refuses_invalid_host, policies),
    CHOICE("tamis_partial_request", refuses_partial_request, policies),
    CHOICE("tamis_partial_response", refuses_partial_response, policies),
    CHOICE("tamis_internal_error", refuses_on_error, policies),
    CHOICE("tamis_log_level", log_level, levels),
    MAIN("tamis_list", NGX_CONF_TAKE2, add_list, 0),
    MAIN("tamis_lists", NGX_CONF_TAKE1, add_lists, 0),
    MAIN("tamis_fields", NGX_CONF_TAKE1, add_fields, 0),
    MAIN("tamis_geoip", NGX_CONF_TAKE1, add_geoip, 0),
    MAIN("tamis_image_index", NGX_CONF_TAKE23, add_image_index, 0),
    MAIN("tamis_limit", NGX_CONF_TAKE2, set_limit, 0),
    SETTING("tamis_thread_pool", ngx_conf_set_str_slot, thread_pool_name),
    SETTING("tamis_body_limit", ngx_conf_set_size_slot, body_limit),
    SETTING("tamis_buffer_limit", ngx_conf_set_size_slot, buffer_limit),
    SETTING("tamis_store_size", ngx_conf_set_size_slot, store_size),
    SETTING("tamis_normalize_urls", ngx_conf_set_flag_slot, normalize_urls),
    SETTING("tamis_missing_is_false", ngx_conf_set_flag_slot, missing_is_false),
    SETTING("tamis_backtracking_steps", ngx_conf_set_num_slot, backtracking_steps),
    ngx_null_command};

static void free_main_conf(void *data) {
    ngx_http_tamis_main_conf_t *main = data;
    for (ngx_uint_t n = 0; n < main->compiled.nelts; n++) {
        tamis_rule_set_free(((ngx_http_tamis_rules_t **)main->compiled.elts)[n]->rules);
    }
    for (ngx_uint_t n = 0; n < main->fields.nelts; n++) {
        tamis_field_free(((tamis_field **)main->fields.elts)[n]);
    }
    tamis_policy_free(main->policy);
    tamis_compiler_free(main->compiler);
}

static void *create_main_conf(ngx_conf_t *cf) {
    ngx_http_tamis_main_conf_t *main = ngx_pcalloc(cf->pool, sizeof *main);
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(cf->pool, 0);
    if (main == NULL || cleanup == NULL ||
        ngx_array_init(&main->compiled, cf->pool, 2, sizeof(void *)) != NGX_OK ||
        ngx_array_init(&main->fields, cf->pool, 4, sizeof(void *)) != NGX_OK ||
        tamis_compiler_new(&main->compiler) != TAMIS_OK || tamis_policy_new(NULL, &main->policy) != TAMIS_OK ||
        tamis_compiler_set_interface(main->compiler, "nginx") != TAMIS_OK) {
        return NULL;
    }
    cleanup->handler = free_main_conf;
    cleanup->data = main;
    main->body_limit = main->store_size = main->buffer_limit = NGX_CONF_UNSET_SIZE;
    main->normalize_urls = main->missing_is_false = main->backtracking_steps = NGX_CONF_UNSET;
    return main;
}

// Runs before any rules are compiled, so the order of the directives does not matter.
static char *init_main_conf(ngx_conf_t *cf, void *data) {
    ngx_http_tamis_main_conf_t *main = data;
    ngx_conf_init_size_value(main->store_size, 16 << 20);
    tamis_status status = tamis_compiler_set_normalize_urls(main->compiler, main->normalize_urls != 0);
    if (status == TAMIS_OK) status = tamis_compiler_set_missing_is_false(main->compiler, main->missing_is_false == 1);
    if (status == TAMIS_OK && main->body_limit != NGX_CONF_UNSET_SIZE) {
        status = tamis_compiler_set_body_limit(main->compiler, main->body_limit);
    }
    if (status == TAMIS_OK && main->buffer_limit != NGX_CONF_UNSET_SIZE) {
        status = tamis_policy_set_buffer_limit(main->policy, main->buffer_limit);
    }
    if (status == TAMIS_OK && main->backtracking_steps != NGX_CONF_UNSET) {
        status = tamis_compiler_set_backtracking_steps(main->compiler, main->backtracking_steps);
    }
    if (ngx_http_tamis_checked(cf, status) != NGX_CONF_OK ||
        ngx_http_tamis_find_field(cf, "cf.edge.client_port", &main->client_port) != NGX_CONF_OK ||
        ngx_http_tamis_find_field(cf, "cf.edge.server_port", &main->server_port) != NGX_CONF_OK ||
        ngx_http_tamis_find_field(cf, "cf.edge.server_ip", &main->server_ip) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }
    return ngx_http_tamis_add_store(cf, main);
}

static void *create_loc_conf(ngx_conf_t *cf) {
    ngx_http_tamis_loc_conf_t *conf = ngx_pcalloc(cf->pool, sizeof *conf);
    if (conf == NULL) return NULL;
    conf->mode = conf->log_level = conf->refuses_invalid_host = conf->refuses_on_error = NGX_CONF_UNSET_UINT;
    conf->refuses_partial_request = conf->refuses_partial_response = NGX_CONF_UNSET_UINT;
    conf->body_timeout = NGX_CONF_UNSET_MSEC;
    return conf;
}

// A server's first name, and how many before it have that name. So it stays the same over a reload.
static ngx_str_t name_site(ngx_conf_t *cf) {
    ngx_http_core_main_conf_t *core = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    ngx_http_core_srv_conf_t *server = ngx_http_conf_get_module_srv_conf(cf, ngx_http_core_module);
    ngx_str_t name = server->server_name;
    ngx_uint_t namesakes = 0;
    for (ngx_http_core_srv_conf_t **it = core->servers.elts; *it != server; it++) {
        ngx_str_t other = (*it)->server_name;
        namesakes += ngx_memn2cmp(name.data, other.data, name.len, other.len) == 0;
    }
    u_char *text = ngx_pnalloc(cf->pool, name.len + 1 + NGX_INT_T_LEN);
    return (ngx_str_t){text ? ngx_sprintf(text, "%V %ui", &name, namesakes) - text : 0, text};
}

// Whether this is a server block with a `location /`, which leaves it no request of its own.
static bool is_covered(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf) {
    ngx_http_core_srv_conf_t *server = ngx_http_conf_get_module_srv_conf(cf, ngx_http_core_module);
    void **blocks = server->ctx->loc_conf;
    ngx_queue_t *locations = ((ngx_http_core_loc_conf_t *)blocks[ngx_http_core_module.ctx_index])->locations;
    if (blocks[ngx_http_tamis_module.ctx_index] != conf || locations == NULL) return false;
    for (ngx_queue_t *it = ngx_queue_head(locations); it != locations; it = ngx_queue_next(it)) {
        ngx_http_location_queue_t *location = (ngx_http_location_queue_t *)it;
        if (location->inclusive && location->name->len == 1 && location->name->data[0] == '/') return true;
    }
    return false;
}

static char *merge_loc_conf(ngx_conf_t *cf, void *outer, void *inner) {
    ngx_http_tamis_loc_conf_t *parent = outer, *conf = inner;
    ngx_conf_merge_uint_value(conf->mode, parent->mode, NGX_HTTP_TAMIS_ON);
    ngx_conf_merge_uint_value(conf->log_level, parent->log_level, NGX_LOG_ERR);
    ngx_conf_merge_msec_value(conf->body_timeout, parent->body_timeout, NGX_CONF_UNSET_MSEC);
    ngx_conf_merge_uint_value(conf->refuses_invalid_host, parent->refuses_invalid_host, NGX_CONF_UNSET_UINT);
    ngx_conf_merge_uint_value(conf->refuses_on_error, parent->refuses_on_error, NGX_CONF_UNSET_UINT);
    ngx_conf_merge_uint_value(conf->refuses_partial_request, parent->refuses_partial_request, NGX_CONF_UNSET_UINT);
    ngx_conf_merge_uint_value(conf->refuses_partial_response, parent->refuses_partial_response, NGX_CONF_UNSET_UINT);
    if (conf->site.data == NULL) conf->site = parent->site.data ? parent->site : name_site(cf);
    if (conf->site.data == NULL) return NGX_CONF_ERROR;
    if (ngx_http_tamis_inherit_fields(cf, parent, conf) != NGX_CONF_OK) return NGX_CONF_ERROR;
    // The http block is only ever a parent.
    if (ngx_http_tamis_compile(cf, parent, NULL) != NGX_CONF_OK) return NGX_CONF_ERROR;
    if (conf->paths == NULL) {
        conf->paths = parent->paths;
        conf->rules = parent->rules;
        conf->named_at = parent->named_at;
    }
    if (ngx_http_tamis_compile(cf, conf, parent->paths) != NGX_CONF_OK) return NGX_CONF_ERROR;
    if (conf->rules == NULL || conf->mode == NGX_HTTP_TAMIS_OFF) return NGX_CONF_OK;
    if (!is_covered(cf, conf) && ngx_http_tamis_complete_fields(cf, conf) != NGX_CONF_OK) return NGX_CONF_ERROR;
    return ngx_http_tamis_add_policy(cf, conf);
}

static ngx_int_t add_handlers(ngx_conf_t *cf) {
    ngx_http_core_main_conf_t *core = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    // The first phase that knows the location. The handler added last runs first, ahead of `return`.
    ngx_http_handler_pt *handler = ngx_array_push(&core->phases[NGX_HTTP_REWRITE_PHASE].handlers);
    if (handler == NULL) return NGX_ERROR;
    *handler = ngx_http_tamis_request_handler;

    // Log handlers run in order, and the access log should see the final verdict.
    ngx_array_t *loggers = &core->phases[NGX_HTTP_LOG_PHASE].handlers;
    if (ngx_array_push(loggers) == NULL) return NGX_ERROR;
    handler = loggers->elts;
    ngx_memmove(handler + 1, handler, (loggers->nelts - 1) * sizeof *handler);
    *handler = ngx_http_tamis_log_handler;

    ngx_http_tamis_add_tee();
    ngx_http_tamis_add_filters();
    return NGX_OK;
}

static ngx_http_module_t hooks = {
    .preconfiguration = ngx_http_tamis_add_variables,
    .postconfiguration = add_handlers,
    .create_main_conf = create_main_conf,
    .init_main_conf = init_main_conf,
    .create_loc_conf = create_loc_conf,
    .merge_loc_conf = merge_loc_conf,
};

ngx_module_t ngx_http_tamis_module = {
    NGX_MODULE_V1, &hooks, commands, NGX_HTTP_MODULE, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NGX_MODULE_V1_PADDING};
