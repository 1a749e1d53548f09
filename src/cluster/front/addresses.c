#include "cluster/front/addresses.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "cluster/link/protocol.h"
#include "record/error.h"

typedef struct ifaddrs Interfaces;
typedef struct addrinfo Resolved;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interfaces, freeifaddrs)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolved, freeaddrinfo)

/* NULL for one that means nothing to another machine. */
static char *spell(const struct sockaddr *address)
{
    char text[INET6_ADDRSTRLEN];
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    const struct in_addr *four = &((const struct sockaddr_in *)address)->sin_addr;
    if (address->sa_family == AF_INET && ntohl(four->s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET)
        return g_strdup(inet_ntop(AF_INET, four, text, sizeof text));
    if (address->sa_family == AF_INET6 && !IN6_IS_ADDR_LOOPBACK(six) && !IN6_IS_ADDR_LINKLOCAL(six))
        return g_strdup_printf("[%s]", inet_ntop(AF_INET6, six, text, sizeof text));
    return NULL;
}

static bool is_meant(const Interfaces *interface, const char *address, const char *name,
                     const Resolved *resolved)
{
    static const char *const everywhere[] = {"all", "0.0.0.0", "::", NULL};
    for (; resolved; resolved = resolved->ai_next) {
        g_autofree char *named = spell(resolved->ai_addr);
        if (g_strcmp0(named, address) == 0)
            return true;
    }
    return g_strv_contains(everywhere, name) || g_str_equal(interface->ifa_name, name);
}

static char *split_port(const char *place, char **port)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(?|\\[(.*)\\]|([^:]*))(?::(.*))?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool is_split = g_regex_match(form, place, 0, &match);
    *port =
        is_split && g_match_info_get_match_count(match) > 2 ? g_match_info_fetch(match, 2) : NULL;
    return is_split ? g_match_info_fetch(match, 1) : g_strdup(place);
}

char **addresses_of_place(const char *place, GError **error)
{
    if (!place)
        return g_new0(char *, 1);
    g_autofree char *port = NULL;
    g_autofree char *name = split_port(place, &port);
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, UINT16_MAX, NULL, NULL)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "--listen takes a port from 1 to 65535, not '%s'.", port);
        return NULL;
    }
    g_autoptr(Interfaces) interfaces = NULL;
    g_autoptr(Resolved) resolved = NULL;
    getifaddrs(&interfaces);
    if (getaddrinfo(name, NULL, &(Resolved){.ai_flags = AI_NUMERICHOST}, &resolved) != 0)
        resolved = NULL; /* it may yet name an interface */

    g_autoptr(GPtrArray) endpoints = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) choices = g_string_new("all");
    for (const Interfaces *each = interfaces; each; each = each->ifa_next) {
        g_autofree char *address = each->ifa_addr ? spell(each->ifa_addr) : NULL;
        if (!address || !(each->ifa_flags & IFF_UP))
            continue;
        g_string_append_printf(choices, ", %s (%s)", each->ifa_name, address);
        if (is_meant(each, address, name, resolved) && endpoints->len < PROTOCOL_MOST_ENDPOINTS)
            g_ptr_array_add(endpoints, g_strdup_printf("tcp://%s:%s", address, port ?: "*"));
    }
    if (endpoints->len == 0 && !g_str_equal(name, "all")) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "'%s' is no interface or address at which others can reach this machine.\n"
                    "For --listen, choose from: %s.",
                    name, choices->str);
        return NULL;
    }
    g_ptr_array_add(endpoints, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(&endpoints), false);
}
