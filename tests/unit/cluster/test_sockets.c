/* Messages of several parts, when one of ZeroMQ's calls fails. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cluster/link/sockets.h"

static ZeroMq real_zmq;
static int calls_until_failure, failure;

static bool fails_now(void)
{
    errno = failure;
    return calls_until_failure-- == 0;
}

static int failing_receive(zmq_msg_t *part, void *socket, int flags)
{
    return fails_now() ? -1 : real_zmq.msg_recv(part, socket, flags);
}

static int failing_send(void *socket, const void *data, size_t size, int flags)
{
    return fails_now() ? -1 : real_zmq.send(socket, data, size, flags);
}

/* Returns how many of a message's two parts are handed on, if that call fails once. */
static guint parts_despite(int error, int call)
{
    void *context = zmq.ctx_new();
    void *from = sockets_open(context, ZMQ_PAIR), *to = sockets_open(context, ZMQ_PAIR);
    assert_true(zmq.bind(to, "inproc://to") == 0 && zmq.connect(from, "inproc://to") == 0);
    real_zmq = zmq;
    zmq.msg_recv = failing_receive;
    zmq.send = failing_send;
    failure = error;
    calls_until_failure = call;
    g_autoptr(GBytes) part = g_bytes_new_static("a", 1);
    assert_true(sockets_send(from, part, ZMQ_SNDMORE) && sockets_send(from, part, 0));
    g_autoptr(GPtrArray) parts = sockets_receive(to);
    zmq = real_zmq;
    zmq.close(from);
    zmq.close(to);
    zmq.ctx_term(context);
    return parts ? parts->len : 0;
}

static void a_message_comes_whole_or_not_at_all(void **state)
{
    (void)state;
    assert_true(zeromq_load(NULL));
    for (int call = 0; call < 4; call++)
        assert_int_equal(parts_despite(EINTR, call), 2);
    assert_int_equal(parts_despite(ETERM, 3), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_comes_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
