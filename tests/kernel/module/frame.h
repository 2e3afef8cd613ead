// SPDX-License-Identifier: MIT
// What the module in the guest and the bridge outside it send each other. Every frame has the same size, so that dd can
// relay them. Both ends are amd64, and numbers are in its byte order.
#pragma once

#include <linux/types.h>

enum { SOFT_MOST_ADAPTERS = 8, SOFT_PKEYS = 128, SOFT_MTU = 4096 };

enum soft_kind {
    SOFT_PACKET,        // either way: a datagram on the cable
    SOFT_LOADED,        // to the bridge: power the adapters on, and describe their ports
    SOFT_UNLOADING,     // to the bridge: power them off, answer, and send no more
    SOFT_LOCAL_SMP,     // to the bridge: give this packet to the adapter's own SMA, and answer
    SOFT_CAPABILITIES,  // to the bridge: change the port's CapabilityMask
    SOFT_PORT,          // to the module: the port as it is now. The first one makes the adapter appear.
    SOFT_ANSWER,        // to the module. Its packet is the SMA's response, and empty if there is none.
};

struct soft_packet {
    __u32 source_qp, destination_qp, q_key, length, flow_label;
    __u16 source_lid, destination_lid, pkey;
    __u8 sl, has_grh, traffic_class, hop_limit;
    __u8 source_gid[16], destination_gid[16];
    __u8 bytes[SOFT_MTU];
};

// The fields have the codes of PortInfo, except `speed`, which is the kernel's ib_port_speed.
struct soft_port {
    __u64 node_guid, system_guid, guid, subnet_prefix;
    __u32 capabilities;
    __u16 capabilities2, lid, sm_lid, speed, subnet_timeout, lmc;
    __u8 state, physical_state, mtu, mtu_capacity, vl_capacity, width, sm_sl;
    __u8 reregistrations;  // counts ClientReregister
    __u16 pkeys[SOFT_PKEYS];
    char description[64];
};

struct soft_capabilities {
    __u32 set, clear;
};

struct soft_frame {
    __u32 kind, adapter;
    __u64 call;  // an answer has that of its question
    union {
        struct soft_packet packet;
        struct soft_port port;
        struct soft_capabilities capabilities;
    };
};
