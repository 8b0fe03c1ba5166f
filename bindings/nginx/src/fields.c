// Describes nginx's request and response to the rules.

#include "fields.h"
#include "compile.h"

#define TRY(call)                                \
    do {                                         \
        tamis_status status_ = (call);           \
        if (status_ != TAMIS_OK) return status_; \
    } while (0)

char *ngx_http_tamis_find_field(ngx_conf_t *cf, const char *name, tamis_field **field) {
    ngx_http_tamis_main_conf_t *main = ngx_http_conf_get_module_main_conf(cf, ngx_http_tamis_module);
    tamis_field **owned = ngx_array_push(&main->fields);
    if (owned == NULL) return NGX_CONF_ERROR;
    *owned = NULL;
    tamis_status status = tamis_field_new(main->compiler, name, owned);
    *field = *owned;
    return ngx_http_tamis_checked(cf, status);
}

// A field's type is that of the sample which it accepts.
static bool learn_type(ngx_http_tamis_field_t *it) {
    tamis_value samples[] = {
        [NGX_HTTP_TAMIS_BYTES] = tamis_value_bytes(tamis_str("")),
        [NGX_HTTP_TAMIS_INT] = tamis_value_int(0),
        [NGX_HTTP_TAMIS_BOOL] = tamis_value_bool(false),
        [NGX_HTTP_TAMIS_IP] = tamis_value_ip(tamis_slice("\0\0\0", 4)),
    };
    tamis_request *request = NULL;
    tamis_request_new(tamis_str("GET"), tamis_str("/"), &request);
    it->type = NGX_HTTP_TAMIS_BYTES;
    while (it->type <= NGX_HTTP_TAMIS_IP && tamis_request_set_field(request, it->field, samples[it->type])) {
        it->type++;
    }
    tamis_request_free(request);
    return it->type <= NGX_HTTP_TAMIS_IP;
}

// tamis_field NAME VALUE
char *ngx_http_tamis_field(ngx_conf_t *cf, ngx_command_t *cmd, void *data) {
    ngx_http_tamis_loc_conf_t *conf = data;
    ngx_str_t *arguments = cf->args->elts;
    if (conf->fields == NULL) conf->fields = ngx_array_create(cf->pool, 2, sizeof(ngx_http_tamis_field_t));
    ngx_http_tamis_field_t *it = conf->fields ? ngx_array_push(conf->fields) : NULL;
    if (it == NULL || ngx_http_tamis_find_field(cf, (char *)arguments[1].data, &it->field) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }
    if (!learn_type(it)) return "cannot supply an array or a map";
    ngx_http_compile_complex_value_t value = {.cf = cf, .value = &arguments[2], .complex_value = &it->value};
    return ngx_http_compile_complex_value(&value) == NGX_OK ? NGX_CONF_OK : NGX_CONF_ERROR;
}

// No bytes for a Unix socket.
static tamis_bytes address_of(struct sockaddr *address) {
    if (address->sa_family == AF_INET) return tamis_slice(&((struct sockaddr_in *)address)->sin_addr, 4);
#if (NGX_HAVE_INET6)
    if (address->sa_family == AF_INET6) {
        struct in6_addr *v6 = &((struct sockaddr_in6 *)address)->sin6_addr;
        return IN6_IS_ADDR_V4MAPPED(v6) ? tamis_slice(v6->s6_addr + 12, 4) : tamis_slice(v6, 16);
    }
#endif
    return tamis_slice(NULL, 0);
}

// A text that is empty, or is not of the field's type, leaves the field as it was.
static tamis_status supply(ngx_http_request_t *r, ngx_http_tamis_field_t *it, tamis_request *request) {
    ngx_str_t text;
    if (ngx_http_complex_value(r, &it->value, &text) != NGX_OK || text.len == 0) return TAMIS_OK;
    tamis_value value = tamis_value_bytes(ngx_http_tamis_bytes(text));
    if (it->type == NGX_HTTP_TAMIS_INT) {
        bool negative = text.data[0] == '-';
        ngx_int_t number = ngx_atoi(text.data + negative, text.len - negative);
        if (number == NGX_ERROR) return TAMIS_OK;
        value = tamis_value_int(negative ? -number : number);
    } else if (it->type == NGX_HTTP_TAMIS_BOOL) {
        value = tamis_value_bool(text.len != 1 || text.data[0] != '0');
    } else if (it->type == NGX_HTTP_TAMIS_IP) {
        ngx_addr_t address;
        if (ngx_parse_addr(r->pool, &address, text.data, text.len) != NGX_OK) return TAMIS_OK;
        value = tamis_value_ip(address_of(address.sockaddr));
    }
    return tamis_request_set_field(request, it->field, value);
}

static tamis_status describe_connection(ngx_http_request_t *r, tamis_request *request) {
    ngx_http_tamis_main_conf_t *main = ngx_http_get_module_main_conf(r, ngx_http_tamis_module);
    ngx_connection_t *c = r->connection;
    tamis_bytes address = address_of(c->sockaddr);
    if (address.len > 0) {
        TRY(tamis_request_set_ip(request, address));
        TRY(tamis_request_set_field(request, main->client_port, tamis_value_int(ngx_inet_get_port(c->sockaddr))));
    }
    if (ngx_connection_local_sockaddr(c, NULL, 0) == NGX_OK && (address = address_of(c->local_sockaddr)).len > 0) {
        in_port_t port = ngx_inet_get_port(c->local_sockaddr);
        TRY(tamis_request_set_field(request, main->server_ip, tamis_value_ip(address)));
        TRY(tamis_request_set_field(request, main->server_port, tamis_value_int(port)));
    }
#if (NGX_SSL || NGX_COMPAT)
    TRY(tamis_request_set_https(request, c->ssl != NULL));
#endif
    return tamis_request_set_time(request, (uint64_t)r->start_sec * 1000 + r->start_msec);
}

static tamis_bytes version_of(ngx_http_request_t *r) {
    switch (r->http_version) {
    case 9: return tamis_str("HTTP/0.9");
    case 2000: return tamis_str("HTTP/2");
    case 3000: return tamis_str("HTTP/3");
    default: return ngx_http_tamis_bytes(r->http_protocol);
    }
}

// The caller frees `*out`, even after a failure.
tamis_status ngx_http_tamis_describe_request(ngx_http_request_t *r, tamis_request **out) {
    ngx_http_tamis_loc_conf_t *conf = ngx_http_get_module_loc_conf(r, ngx_http_tamis_module);
    TRY(tamis_request_new(ngx_http_tamis_bytes(r->method_name), ngx_http_tamis_bytes(r->unparsed_uri), out));
    tamis_request *request = *out;
    TRY(tamis_request_set_version(request, version_of(r)));
    TRY(describe_connection(r, request));

    // nginx goes by a host in the request line and ignores the header, so the rules must too.
    bool names_host = r->host_start && r->host_end;
    if (names_host) {
        TRY(tamis_request_add_header(request, tamis_str("Host"),
                                     tamis_slice(r->host_start, r->host_end - r->host_start)));
    }
    for (ngx_list_part_t *part = &r->headers_in.headers.part; part; part = part->next) {
        for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
            if (names_host && it == r->headers_in.host) continue;
            TRY(tamis_request_add_header(request, ngx_http_tamis_bytes(it->key), ngx_http_tamis_bytes(it->value)));
        }
    }
    for (ngx_uint_t n = 0; conf->fields && n < conf->fields->nelts; n++) {
        TRY(supply(r, (ngx_http_tamis_field_t *)conf->fields->elts + n, request));
    }
    return TAMIS_OK;
}

// The caller frees `*response`, even after a failure.
tamis_status ngx_http_tamis_describe_response(ngx_http_request_t *r, tamis_response **response) {
    ngx_http_headers_out_t *out = &r->headers_out;
    TRY(tamis_response_new(out->status, response));
    // nginx keeps these two apart from the list.
    if (out->content_type.len > 0) {
        TRY(tamis_response_add_header(*response, tamis_str("Content-Type"), ngx_http_tamis_bytes(out->content_type)));
    }
    if (out->content_length == NULL && out->content_length_n >= 0) {
        u_char digits[NGX_OFF_T_LEN];
        size_t len = ngx_sprintf(digits, "%O", out->content_length_n) - digits;
        TRY(tamis_response_add_header(*response, tamis_str("Content-Length"), tamis_slice(digits, len)));
    }
    for (ngx_list_part_t *part = &out->headers.part; part; part = part->next) {
        for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
            if (it->hash == 0) continue;
            TRY(tamis_response_add_header(*response, ngx_http_tamis_bytes(it->key), ngx_http_tamis_bytes(it->value)));
        }
    }
    return TAMIS_OK;
}
