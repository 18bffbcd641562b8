/* This node's fast NICs as /sys shows them, whether or not any software can use them. */
#ifndef MEP_SYS_NICS_H
#define MEP_SYS_NICS_H

#include "lib/sys/words.h"

typedef enum {
    MEP_NIC_EFA,
    MEP_NIC_INFINIBAND,
    MEP_NIC_ROCE,
    MEP_NIC_OMNI_PATH,
    MEP_NIC_SLINGSHOT,
    MEP_NIC_KINDS
} mep_nic_kind_t;

typedef enum {
    MEP_NIC_READY,
    MEP_NIC_NO_DRIVER, /* on the PCI bus, but the kernel made no device of it */
    MEP_NIC_HIDDEN,    /* without its file in /dev, as in a container */
    MEP_NIC_DOWN       /* without a link, so it does not count as fast */
} mep_nic_state_t;

enum { MEP_MAX_NICS = 64 };

typedef struct {
    char name[64];
    char pci[32];
    mep_nic_kind_t kind;
    mep_nic_state_t state;
    int port;          /* the first that has a link, or 1 */
    unsigned gigabits; /* of that; 0 if unknown */
} mep_nic_t;

typedef struct {
    mep_nic_t of[MEP_MAX_NICS];
    size_t count;
} mep_nics_t;

/* `root` goes before /sys and /dev. It is "" except in tests. */
void mep_nics_read(mep_nics_t *nics, const char *root);

/* The first that counts as fast, preferring a ready one, and then the fastest; NULL on a node with
 * none. */
const mep_nic_t *mep_nics_fast(const mep_nics_t *nics);

/* As in "mlx5_0:1", for the port behind an IP interface or for a NIC of that name; else empty. */
mep_words_t mep_nics_port_of(const mep_nics_t *nics, const char *name);

const char *mep_nic_kind_name(mep_nic_kind_t kind);

/* The libfabric provider that is made for this kind. */
const char *mep_nic_provider(mep_nic_kind_t kind);

/* What keeps the NIC from working, and the cure; both are empty if it is ready. */
mep_words_t mep_nic_fault(const mep_nic_t *nic);
const char *mep_nic_cure(const mep_nic_t *nic);

#endif
