/* Serves requests from a table of sessions. It copies every field that it reads, and forgets to
 * free part of each session that expires. `dwell run -a heap ./sessions` finds both. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 4096,
    REQUESTS = 1500000,
    REQUESTS_PER_LOGIN = 40,
    HISTORY_LENGTH = 64,
};

typedef struct {
    unsigned user;
    unsigned requests;
    unsigned *history;
} Session;

static Session *sessions[SLOTS];

static Session *open_session(unsigned user)
{
    Session *session = malloc(sizeof *session);
    if (!session)
        abort();
    *session = (Session){.user = user};
    session->history = calloc(HISTORY_LENGTH, sizeof *session->history);
    if (!session->history)
        abort();
    return session;
}

static void close_session(Session *session)
{
    if (session)
        free(session->history);
    free(session);
}

static void log_in(unsigned user)
{
    Session **slot = &sessions[user % SLOTS];
    free(*slot); /* The leak: this should be close_session. */
    *slot = open_session(user);
}

static unsigned hash_field(const char *start, size_t length)
{
    char *field = strndup(start, length); /* The churn: no copy is needed. */
    if (!field)
        abort();
    unsigned hash = 5381;
    for (const char *at = field; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    free(field);
    return hash;
}

static unsigned serve(Session *session, const char *request)
{
    unsigned answer = session->user;
    while (*request) {
        size_t length = strcspn(request, "&");
        answer ^= hash_field(request, length);
        request += length + (request[length] == '&');
    }
    session->history[session->requests++ % HISTORY_LENGTH] = answer;
    return answer;
}

int main(void)
{
    static const char *const requests[] = {"op=get&id=7&v=2", "op=put&id=9&n=40&v=2",
                                           "op=list&page=3"};
    unsigned checksum = 0;
    for (unsigned i = 0; i < REQUESTS; i++) {
        unsigned user = i / REQUESTS_PER_LOGIN;
        if (i % REQUESTS_PER_LOGIN == 0)
            log_in(user);
        checksum += serve(sessions[user % SLOTS], requests[i % 3]);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        close_session(sessions[slot]);
    printf("served %d requests, checksum %08x\n", REQUESTS, checksum);
    return 0;
}
