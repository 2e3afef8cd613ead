// SPDX-License-Identifier: MIT
// An InfiniBand adapter in software, for tests in a virtual machine. It has one port, and datagram queue pairs only.
// Its SMA, its PMA and the fabric behind its cable are those of Weft's simulator.
#pragma once

#include <rdma/ib_verbs.h>

#include "frame.h"

struct soft_adapter {
    struct ib_device ib;
    u32 number;
    struct soft_port port;
    struct list_head queue_pairs;
    u32 last_qp_number;
};

static inline struct soft_adapter* soft_adapter_of(struct ib_device* ib) {
    return container_of(ib, struct soft_adapter, ib);
}

// Guards every port, queue and list of the module.
extern spinlock_t soft_lock;

// adapter.c
int soft_take_frame(const struct soft_frame* frame);
void soft_remove_adapters(void);

// queues.c
extern const struct ib_device_ops soft_queue_ops;
void soft_receive(struct soft_adapter* adapter, const struct soft_packet* packet);

// relay.c
struct soft_outgoing {
    struct list_head link;
    struct soft_frame frame;
};
// Null if there is no memory. It does not sleep.
struct soft_outgoing* soft_new_frame(enum soft_kind kind, u32 adapter);
// Both take the frame over. soft_ask() sleeps until the bridge answers, and returns whether the answer held a MAD.
void soft_tell(struct soft_outgoing* outgoing);
bool soft_ask(struct soft_outgoing* outgoing, struct ib_mad* response);
