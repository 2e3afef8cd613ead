// SPDX-License-Identifier: MIT
// The adapters as devices: their registration, their ports' attributes and events, and SMPs to their own SMA.
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "soft_hca.h"

DEFINE_SPINLOCK(soft_lock);

static DEFINE_MUTEX(adapters_lock);
static struct soft_adapter* adapters[SOFT_MOST_ADAPTERS];
static bool removed;

static int query_device(struct ib_device* ib, struct ib_device_attr* attr, struct ib_udata* udata) {
    attr->sys_image_guid = cpu_to_be64(soft_adapter_of(ib)->port.system_guid);
    attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
    attr->max_send_sge = attr->max_recv_sge = 2;
    attr->max_qp = attr->max_qp_wr = attr->max_cq = attr->max_cqe = attr->max_pd = attr->max_ah = 1 << 16;
    attr->max_pkeys = SOFT_PKEYS;
    return 0;
}

static int query_port(struct ib_device* ib, u32 number, struct ib_port_attr* attr) {
    const struct soft_port* port = &soft_adapter_of(ib)->port;
    unsigned long flags;
    spin_lock_irqsave(&soft_lock, flags);
    *attr = (struct ib_port_attr){.subnet_prefix = port->subnet_prefix,
                                  .state = port->state,
                                  .max_mtu = port->mtu_capacity,
                                  .active_mtu = port->mtu,
                                  .gid_tbl_len = 1,
                                  .port_cap_flags = port->capabilities,
                                  .max_msg_sz = SOFT_MTU,
                                  .pkey_tbl_len = SOFT_PKEYS,
                                  .sm_lid = port->sm_lid,
                                  .lid = port->lid,
                                  .lmc = port->lmc,
                                  .max_vl_num = port->vl_capacity,
                                  .sm_sl = port->sm_sl,
                                  .subnet_timeout = port->subnet_timeout,
                                  .active_width = port->width,
                                  .active_speed = port->speed,
                                  .phys_state = port->physical_state,
                                  .port_cap_flags2 = port->capabilities2};
    spin_unlock_irqrestore(&soft_lock, flags);
    return 0;
}

static int get_port_immutable(struct ib_device* ib, u32 number, struct ib_port_immutable* fixed) {
    *fixed = (struct ib_port_immutable){.pkey_tbl_len = SOFT_PKEYS,
                                        .gid_tbl_len = 1,
                                        .core_cap_flags = RDMA_CORE_PORT_IBA_IB,
                                        .max_mad_size = IB_MGMT_MAD_SIZE};
    return 0;
}

static int query_gid(struct ib_device* ib, u32 number, int index, union ib_gid* gid) {
    const struct soft_port* port = &soft_adapter_of(ib)->port;
    gid->global.subnet_prefix = cpu_to_be64(port->subnet_prefix);
    gid->global.interface_id = cpu_to_be64(port->guid);
    return index == 0 ? 0 : -EINVAL;
}

static int query_pkey(struct ib_device* ib, u32 number, u16 index, u16* pkey) {
    if (index >= SOFT_PKEYS) return -EINVAL;
    *pkey = soft_adapter_of(ib)->port.pkeys[index];
    return 0;
}

static int modify_port(struct ib_device* ib, u32 number, int mask, struct ib_port_modify* change) {
    struct soft_outgoing* outgoing = soft_new_frame(SOFT_CAPABILITIES, soft_adapter_of(ib)->number);
    if (!outgoing) return -ENOMEM;
    outgoing->frame.capabilities = (struct soft_capabilities){change->set_port_cap_mask, change->clr_port_cap_mask};
    soft_tell(outgoing);
    return 0;
}

// The kernel offers the driver each MAD that arrives, and each directed-route SMP that the host sends to itself. As
// with a ConnectX, requests from the cable are answered without the host, so only the latter kind can be for the SMA.
static int process_mad(struct ib_device* ib, int flags, u32 number, const struct ib_wc* wc, const struct ib_grh* grh,
                       const struct ib_mad* request, struct ib_mad* response, size_t* size, u16* pkey_index) {
    const struct ib_mad_hdr* header = &request->mad_hdr;
    struct soft_outgoing* outgoing;
    if (header->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE || header->attr_id == IB_SMP_ATTR_SM_INFO ||
        (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET))
        return IB_MAD_RESULT_SUCCESS;
    outgoing = soft_new_frame(SOFT_LOCAL_SMP, soft_adapter_of(ib)->number);
    if (!outgoing) return IB_MAD_RESULT_FAILURE;
    outgoing->frame.packet.destination_lid = be16_to_cpu(IB_LID_PERMISSIVE);
    outgoing->frame.packet.length = sizeof(*request);
    memcpy(outgoing->frame.packet.bytes, request, sizeof(*request));
    return IB_MAD_RESULT_SUCCESS | (soft_ask(outgoing, response) ? IB_MAD_RESULT_REPLY : IB_MAD_RESULT_CONSUMED);
}

static const struct ib_device_ops device_ops = {
    .owner = THIS_MODULE,
    .query_device = query_device,
    .query_port = query_port,
    .get_port_immutable = get_port_immutable,
    .query_gid = query_gid,
    .query_pkey = query_pkey,
    .modify_port = modify_port,
    .process_mad = process_mad,
};

static int add_adapter(u32 number, const struct soft_port* port) {
    struct soft_adapter* adapter = ib_alloc_device(soft_adapter, ib);
    int error;
    if (!adapter) return -ENOMEM;
    adapter->number = number;
    adapter->port = *port;
    adapter->last_qp_number = 0x100 * (number + 1);
    INIT_LIST_HEAD(&adapter->queue_pairs);
    adapter->ib.node_type = RDMA_NODE_IB_CA;
    adapter->ib.node_guid = cpu_to_be64(port->node_guid);
    adapter->ib.phys_port_cnt = 1;
    adapter->ib.num_comp_vectors = 1;
    memcpy(adapter->ib.node_desc, port->description, sizeof(port->description));
    ib_set_device_ops(&adapter->ib, &device_ops);
    ib_set_device_ops(&adapter->ib, &soft_queue_ops);
    error = ib_register_device(&adapter->ib, "soft%d", NULL);
    if (error)
        ib_dealloc_device(&adapter->ib);
    else
        adapters[number] = adapter;
    return error;
}

static void raise_event(struct soft_adapter* adapter, enum ib_event_type type) {
    const struct ib_event event = {.device = &adapter->ib, .element.port_num = 1, .event = type};
    ib_dispatch_event(&event);
}

// A new MasterSMLID alone raises no event, so a manager that takes over must send ClientReregister.
static void update_port(struct soft_adapter* adapter, const struct soft_port* now) {
    const struct soft_port before = adapter->port;
    spin_lock_irq(&soft_lock);
    adapter->port = *now;
    spin_unlock_irq(&soft_lock);
    if (now->subnet_prefix != before.subnet_prefix) raise_event(adapter, IB_EVENT_GID_CHANGE);
    if (memcmp(now->pkeys, before.pkeys, sizeof(now->pkeys)) != 0) raise_event(adapter, IB_EVENT_PKEY_CHANGE);
    if (now->lid != before.lid) raise_event(adapter, IB_EVENT_LID_CHANGE);
    if (now->reregistrations != before.reregistrations) raise_event(adapter, IB_EVENT_CLIENT_REREGISTER);
    if (now->state != before.state && now->state != IB_PORT_ARMED)
        raise_event(adapter, now->state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

int soft_take_frame(const struct soft_frame* frame) {
    struct soft_adapter* adapter;
    int error = 0;
    if (frame->adapter >= SOFT_MOST_ADAPTERS) return -EINVAL;
    mutex_lock(&adapters_lock);
    adapter = adapters[frame->adapter];
    if (adapter && frame->kind == SOFT_PACKET)
        soft_receive(adapter, &frame->packet);
    else if (adapter && frame->kind == SOFT_PORT)
        update_port(adapter, &frame->port);
    else if (!removed && frame->kind == SOFT_PORT)
        error = add_adapter(frame->adapter, &frame->port);
    mutex_unlock(&adapters_lock);
    return error;
}

// An adapter still receives while it is unregistered, since its users then leave their groups and await the answers.
void soft_remove_adapters(void) {
    mutex_lock(&adapters_lock);
    removed = true;
    mutex_unlock(&adapters_lock);
    for (u32 number = 0; number < SOFT_MOST_ADAPTERS; ++number) {
        struct soft_adapter* adapter = adapters[number];
        if (!adapter) continue;
        ib_unregister_device(&adapter->ib);
        mutex_lock(&adapters_lock);
        adapters[number] = NULL;
        mutex_unlock(&adapters_lock);
        ib_dealloc_device(&adapter->ib);
    }
}
