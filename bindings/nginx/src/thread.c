// Runs a request's slow rules on a thread pool, a few requests at a time.

#include "thread.h"

static void run_rules(ngx_http_tamis_ctx_t *ctx) {
    ngx_http_tamis_check(ctx, tamis_inspection_run(ctx->inspection, &ctx->step));
}

#if (NGX_THREADS)

struct ngx_http_tamis_job_s {
    ngx_thread_task_t task;
    ngx_queue_t place;
    ngx_http_request_t *request;
    ngx_http_tamis_ctx_t *ctx;
    ngx_http_event_handler_pt resume;
    // Whoever takes the lock first, the pool's thread or the event loop, runs the rules.
    pthread_mutex_t lock;
    bool has_run;
};

// Only the event loop touches these.
static ngx_queue_t waiting = {&waiting, &waiting};
static ngx_uint_t running;

static void run_once(void *data, ngx_log_t *log) {
    ngx_http_tamis_job_t *job = data;
    pthread_mutex_lock(&job->lock);
    if (!job->has_run) run_rules(job->ctx);
    job->has_run = true;
    pthread_mutex_unlock(&job->lock);
}

// nginx's default pool has 32 threads in each worker, which would take the processors from the event
// loops. The size of a pool that the operator named is the operator's choice.
static ngx_uint_t most_running(ngx_http_tamis_main_conf_t *main) {
    ngx_core_conf_t *core = (ngx_core_conf_t *)ngx_get_conf(ngx_cycle->conf_ctx, ngx_core_module);
    return main->thread_pool_name.len > 0 ? NGX_MAX_INT_T_VALUE : ngx_max(2, ngx_ncpu / core->worker_processes);
}

static void start_jobs(void) {
    while (!ngx_queue_empty(&waiting)) {
        ngx_http_tamis_job_t *job = ngx_queue_data(ngx_queue_head(&waiting), ngx_http_tamis_job_t, place);
        ngx_http_tamis_main_conf_t *main = ngx_http_get_module_main_conf(job->request, ngx_http_tamis_module);
        if (running >= most_running(main)) return;
        ngx_queue_remove(&job->place);
        running++;
        if (ngx_thread_task_post(main->thread_pool, &job->task) == NGX_OK) continue;
        ngx_post_event(&job->task.event, &ngx_posted_events);
    }
}

static void job_ended(ngx_event_t *event) {
    ngx_http_tamis_job_t *job = event->data;
    ngx_http_tamis_ctx_t *ctx = job->ctx;
    ngx_connection_t *c = job->request->connection;
    running--;
    start_jobs();
    ngx_http_set_log_request(c->log, job->request);
    if (!job->has_run) {
        ngx_http_tamis_check(ctx, tamis_inspection_abort(ctx->inspection, TAMIS_ABORT_OVERLOADED, &ctx->step));
    }
    ctx->job = NULL;
    job->request->blocked--;
    job->resume(job->request);
    ngx_http_run_posted_requests(c);
}

#endif

// Takes TAMIS_STEP_OFFLOAD. If it returns true, the inspection and its step belong to a thread until
// `resume` is called. If not, the context already has its next step.
bool ngx_http_tamis_offload(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, ngx_http_event_handler_pt resume) {
#if (NGX_THREADS)
    ngx_http_tamis_job_t *job = ctx->job = ngx_palloc(r->pool, sizeof *job);
    if (job) {
        ngx_event_t event = {.data = job, .handler = job_ended, .log = r->connection->log};
        *job = (ngx_http_tamis_job_t){.task = {.ctx = job, .handler = run_once, .event = event},
                                      .request = r,
                                      .ctx = ctx,
                                      .resume = resume,
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
        r->blocked++;
        ngx_queue_insert_tail(&waiting, &job->place);
        start_jobs();
        return true;
    }
#endif
    run_rules(ctx);
    return false;
}

// Takes the inspection back from its thread at once, with the rules run. `resume` is still to come.
void ngx_http_tamis_join(ngx_http_tamis_ctx_t *ctx) {
#if (NGX_THREADS)
    if (ctx->job) run_once(ctx->job, NULL);
#endif
}
