#include "wire/environment.h"

#include <elf.h>
#include <string.h>

enum {
    TICKET_NUMBERS = 2 + 2 * WIRE_CLASSES,
    HEX_DIGITS = 16,
    ADDED_ENTRIES = 2,
};

static const char *after_prefix(const char *text, const char *prefix)
{
    while (*prefix != '\0') {
        if (*text++ != *prefix++)
            return NULL;
    }
    return text;
}

/* The last match, as for the loader; the number of entries if there is none. */
static size_t find_entry(char *const *environment, const char *prefix, size_t *count)
{
    size_t found = SIZE_MAX;
    for (*count = 0; environment && environment[*count]; ++*count) {
        if (after_prefix(environment[*count], prefix))
            found = *count;
    }
    return found == SIZE_MAX ? *count : found;
}

static char *put_text(char *to, const char *text)
{
    size_t length = strlen(text);
    memcpy(to, text, length + 1);
    return to + length;
}

static char *put_number(char *to, uint64_t number)
{
    for (int shift = 4 * (HEX_DIGITS - 1); shift >= 0; shift -= 4)
        *to++ = "0123456789abcdef"[(number >> shift) & 0xf];
    return to;
}

static uint64_t take_number(const char **text)
{
    uint64_t number = 0;
    for (int i = 0; i < HEX_DIGITS; i++) {
        char digit = *(*text)++;
        number = number << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return number;
}

static bool take_path(const char **text, char end, char *to, size_t room)
{
    size_t length = 0;
    while ((*text)[length] != end && (*text)[length] != '\0')
        length++;
    if ((*text)[length] != end || length >= room)
        return false;
    memcpy(to, *text, length);
    to[length] = '\0';
    *text += length + 1;
    return true;
}

char *wire_environment_find(char *const *environment, const char *prefix)
{
    size_t count = 0;
    size_t found = find_entry(environment, prefix, &count);
    return found < count ? environment[found] : NULL;
}

size_t wire_environment_room(char *const *environment, const WireTicket *ticket)
{
    size_t count = 0;
    size_t preload = find_entry(environment, WIRE_PRELOAD_PREFIX, &count);
    size_t variable = strlen(ticket->agent_path) + 1 + strlen(ticket->agent32_path) +
                      (preload < count ? strlen(environment[preload]) : 0);
    size_t text = sizeof WIRE_PRELOAD_PREFIX + sizeof WIRE_TICKET_PREFIX +
                  sizeof WIRE_SAVED_PREFIX + (size_t)TICKET_NUMBERS * HEX_DIGITS + 2 * variable +
                  WIRE_FOLDER_SIZE;
    return count + ADDED_ENTRIES + 1 + text / sizeof(char *) + 1;
}

char **wire_environment_add(char *const *environment, const WireTicket *ticket, WireClass class,
                            char **room)
{
    size_t count = 0;
    size_t preload = find_entry(environment, WIRE_PRELOAD_PREFIX, &count);
    for (size_t i = 0; i < count; i++)
        room[i] = environment[i];
    char *text = (char *)(room + count + ADDED_ENTRIES + 1);

    room[preload] = text;
    text = put_text(put_text(text, WIRE_PRELOAD_PREFIX), wire_ticket_library(ticket, class));
    if (preload < count) {
        text = put_text(put_text(text, ":"), environment[preload] + strlen(WIRE_PRELOAD_PREFIX));
        room[count] = ++text;
        text = put_text(put_text(text, WIRE_SAVED_PREFIX), environment[preload]);
    }

    room[count + 1] = ++text;
    text = put_text(text, WIRE_TICKET_PREFIX);
    text = put_number(put_number(text, ticket->segment), ticket->cookie);
    for (size_t i = 0; i < WIRE_CLASSES; i++)
        text = put_number(put_number(text, ticket->loaders[i].device), ticket->loaders[i].inode);
    text = put_text(put_text(text, ticket->runtime_folder), ":");
    text = put_text(put_text(text, ticket->agent32_path), ":");
    put_text(text, ticket->agent_path);
    room[count + ADDED_ENTRIES] = NULL;
    return room;
}

static bool read_ticket(const char *text, WireTicket *ticket)
{
    size_t length = strlen(text);
    size_t digits = (size_t)TICKET_NUMBERS * HEX_DIGITS;
    if (length <= digits)
        return false;
    ticket->segment = take_number(&text);
    ticket->cookie = take_number(&text);
    for (size_t i = 0; i < WIRE_CLASSES; i++) {
        ticket->loaders[i].device = take_number(&text);
        ticket->loaders[i].inode = take_number(&text);
    }
    return take_path(&text, ':', ticket->runtime_folder, sizeof ticket->runtime_folder) &&
           take_path(&text, ':', ticket->agent32_path, sizeof ticket->agent32_path) &&
           take_path(&text, '\0', ticket->agent_path, sizeof ticket->agent_path);
}

bool wire_environment_take(char **environment, WireTicket *ticket)
{
    size_t count = 0;
    size_t ticket_at = find_entry(environment, WIRE_TICKET_PREFIX, &count);
    size_t preload = find_entry(environment, WIRE_PRELOAD_PREFIX, &count);
    size_t surplus = find_entry(environment, WIRE_SAVED_PREFIX WIRE_PRELOAD_PREFIX, &count);
    if (ticket_at == count || preload == count ||
        !read_ticket(environment[ticket_at] + strlen(WIRE_TICKET_PREFIX), ticket))
        return false;

    if (surplus < count)
        environment[preload] = environment[surplus] + strlen(WIRE_SAVED_PREFIX);
    else
        surplus = preload;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i != ticket_at && i != surplus)
            environment[kept++] = environment[i];
    }
    /* Some runtimes step over the environment's end to reach the auxiliary vector. The two slots
     * that came free make one entry of it, of the kind that is to be ignored. */
    environment[kept] = NULL;
    environment[kept + 1] = (char *)AT_IGNORE;
    return true;
}
