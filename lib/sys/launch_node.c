#include "lib/sys/launch_node.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/file.h"

/* Scripts and shells may stand between a rank and the launcher's daemon. */
enum { ANCESTORS = 4 };

/* Open MPI's daemons are given "JOB;tcp://ADDRESS,ADDRESS:PORT". */
static mep_words_t hosts_in_uri(const char *uri)
{
    const char *start = uri ? strstr(uri, "tcp://") : NULL;

    if (!start)
        return (mep_words_t){""};
    start += strlen("tcp://");
    return mep_words("%.*s", (int)strcspn(start, ":"), start);
}

static mep_words_t hosts_in_command(pid_t process)
{
    FILE *file = fopen(mep_words("/proc/%d/cmdline", process).text, "re");
    mep_words_t hosts = {""};
    mep_words_t option = {""};
    char *word = NULL;
    size_t room = 0;

    if (!file)
        return hosts;
    while (!*hosts.text && getdelim(&word, &room, '\0', file) > 0) {
        if (mep_words_contain("--control-port,--upstream-host", option.text))
            hosts = mep_words("%.*s", (int)strcspn(word, ":"), word);
        else if (mep_words_contain("orte_hnp_uri,prte_hnp_uri", option.text))
            hosts = hosts_in_uri(word);
        option = mep_words("%s", word);
    }
    free(word);
    fclose(file);
    return hosts;
}

static mep_words_t launcher_hosts(void)
{
    mep_words_t hosts = hosts_in_uri(getenv("OMPI_MCA_orte_hnp_uri"));
    const char *srun = getenv("SLURM_LAUNCH_NODE_IPADDR");
    pid_t process = getppid();

    for (int i = 0; i < ANCESTORS && process > 0 && !*hosts.text; i++) {
        hosts = hosts_in_command(process);
        process = mep_file_parent_of(process);
    }
    return !*hosts.text && srun ? mep_words("%s", srun) : hosts;
}

static mep_address_t resolve(const char *host)
{
    mep_address_t address = mep_address_parse(host);
    struct addrinfo *found;

    if (!address.family && getaddrinfo(host, NULL, NULL, &found) == 0) {
        address = mep_address_from(found->ai_addr, NULL);
        freeaddrinfo(found);
    }
    return address;
}

size_t mep_launch_node_addresses(mep_address_t *addresses, size_t room)
{
    mep_words_t hosts = launcher_hosts();
    const char *rest = hosts.text;
    char host[NI_MAXHOST];
    size_t count = 0;

    while (count < room && mep_words_next(&rest, host, sizeof host)) {
        addresses[count] = resolve(host);
        count += addresses[count].family != 0;
    }
    return count;
}
