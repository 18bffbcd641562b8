#include "lib/pin/nic.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/cpus.h"
#include "lib/pin/apply.h"
#include "lib/sys/file.h"

int mep_pin_nic_distance(const char *pci_address)
{
    const char *planned = getenv(MEP_PIN_NIC);
    char list[4096];

    if (planned && strcmp(planned, pci_address) == 0)
        return MEP_NIC_PLANNED;
    mep_file_read(list, sizeof list, "/sys/bus/pci/devices/%s/local_cpulist", pci_address);

    mep_cpus_t local = mep_cpus_parse(list), own = mep_cpus_of_thread(0);
    return 2 * mep_cpus_count_common(&local, &own) >= mep_cpus_count(&own) ? MEP_NIC_LOCAL
                                                                           : MEP_NIC_FAR;
}
