// SPDX-License-Identifier: MIT
// The verbs for datagrams: queue pairs, completion queues, address handles and multicast. The device has no DMA, so the
// addresses in work requests are the kernel's own.
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "soft_hca.h"

enum { FULL_MEMBER = 0x8000, MULTICAST_QP = 0xFFFFFF, MOST_GROUPS = 64 };

struct soft_pd {
    struct ib_pd ib;
};

struct soft_ah {
    struct ib_ah ib;
    struct rdma_ah_attr attr;
};

struct soft_cq {
    struct ib_cq ib;
    struct list_head completed;
    bool armed;
};

struct soft_qp {
    struct ib_qp ib;
    struct list_head link, receives;
    enum ib_qp_state state;
    u32 q_key;
    u16 pkey_index;
    struct soft_group {
        union ib_gid gid;
        u16 lid;  // 0 if the place is free
    } groups[MOST_GROUPS];
};

// A work request, which moves to a completion queue when it is done.
struct soft_work {
    struct list_head link;
    struct ib_wc wc;
    struct ib_sge buffer;
};

#define soft(type, pointer) container_of(pointer, struct soft_##type, ib)

static void discard(struct list_head* queue) {
    struct soft_work *work, *next;
    list_for_each_entry_safe(work, next, queue, link) kfree(work);
    INIT_LIST_HEAD(queue);
}

static struct soft_work* new_work(struct ib_qp* qp, u64 id, enum ib_wc_opcode opcode) {
    struct soft_work* work = kzalloc(sizeof(*work), GFP_ATOMIC);
    if (!work) return NULL;
    INIT_LIST_HEAD(&work->link);
    work->wc = (struct ib_wc){.wr_id = id, .opcode = opcode, .qp = qp, .port_num = 1};
    return work;
}

static void finish(struct soft_work* work, enum ib_wc_status status) {
    struct soft_cq* cq = soft(cq, work->wc.opcode == IB_WC_RECV ? work->wc.qp->recv_cq : work->wc.qp->send_cq);
    work->wc.status = status;
    list_move_tail(&work->link, &cq->completed);
    if (!cq->armed) return;
    cq->armed = false;
    cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

// ---- Objects with nothing behind them. The core takes a device only if it has the verbs for memory regions too.

static int use_pd(struct ib_pd* pd, struct ib_udata* udata) { return 0; }
static struct ib_mr* get_dma_mr(struct ib_pd* pd, int access) { return ERR_PTR(-EOPNOTSUPP); }
static struct ib_mr* reg_user_mr(struct ib_pd* pd, u64 start, u64 length, u64 at, int access, struct ib_udata* udata) {
    return ERR_PTR(-EOPNOTSUPP);
}
static int dereg_mr(struct ib_mr* mr, struct ib_udata* udata) { return -EOPNOTSUPP; }

// ---- Address handles.

static int create_ah(struct ib_ah* ah, struct rdma_ah_init_attr* init, struct ib_udata* udata) {
    soft(ah, ah)->attr = *init->ah_attr;
    return 0;
}

// The MAD layer asks this to match a response with its request.
static int query_ah(struct ib_ah* ah, struct rdma_ah_attr* attr) {
    *attr = soft(ah, ah)->attr;
    attr->grh.sgid_attr = NULL;
    return 0;
}

static int destroy_ah(struct ib_ah* ah, u32 flags) { return 0; }

// ---- Completion queues.

static int create_cq(struct ib_cq* cq, const struct ib_cq_init_attr* attr, struct ib_udata* udata) {
    INIT_LIST_HEAD(&soft(cq, cq)->completed);
    cq->cqe = attr->cqe;
    return 0;
}

static int destroy_cq(struct ib_cq* cq, struct ib_udata* udata) {
    discard(&soft(cq, cq)->completed);
    return 0;
}

static int poll_cq(struct ib_cq* cq, int most, struct ib_wc* wcs) {
    struct soft_work *work, *next;
    unsigned long flags;
    int count = 0;
    spin_lock_irqsave(&soft_lock, flags);
    list_for_each_entry_safe(work, next, &soft(cq, cq)->completed, link) {
        if (count == most) break;
        wcs[count++] = work->wc;
        list_del(&work->link);
        kfree(work);
    }
    spin_unlock_irqrestore(&soft_lock, flags);
    return count;
}

static int req_notify_cq(struct ib_cq* cq, enum ib_cq_notify_flags wanted) {
    unsigned long flags;
    bool missed;
    spin_lock_irqsave(&soft_lock, flags);
    soft(cq, cq)->armed = true;
    missed = !list_empty(&soft(cq, cq)->completed);
    spin_unlock_irqrestore(&soft_lock, flags);
    return missed && (wanted & IB_CQ_REPORT_MISSED_EVENTS);
}

// ---- Queue pairs.

static int create_qp(struct ib_qp* ib, struct ib_qp_init_attr* init, struct ib_udata* udata) {
    struct soft_adapter* adapter = soft_adapter_of(ib->device);
    const enum ib_qp_type type = init->qp_type;
    if (type != IB_QPT_SMI && type != IB_QPT_GSI && type != IB_QPT_UD) return -EOPNOTSUPP;
    INIT_LIST_HEAD(&soft(qp, ib)->receives);
    spin_lock_irq(&soft_lock);
    ib->qp_num = type == IB_QPT_SMI ? 0 : type == IB_QPT_GSI ? 1 : ++adapter->last_qp_number;
    list_add(&soft(qp, ib)->link, &adapter->queue_pairs);
    spin_unlock_irq(&soft_lock);
    return 0;
}

static int modify_qp(struct ib_qp* ib, struct ib_qp_attr* attr, int mask, struct ib_udata* udata) {
    struct soft_qp* qp = soft(qp, ib);
    if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= SOFT_PKEYS) return -EINVAL;
    spin_lock_irq(&soft_lock);
    if (mask & IB_QP_STATE) qp->state = attr->qp_state;
    if (mask & IB_QP_QKEY) qp->q_key = attr->qkey;
    if (mask & IB_QP_PKEY_INDEX) qp->pkey_index = attr->pkey_index;
    if (qp->state == IB_QPS_RESET) discard(&qp->receives);
    while (qp->state == IB_QPS_ERR && !list_empty(&qp->receives))
        finish(list_first_entry(&qp->receives, struct soft_work, link), IB_WC_WR_FLUSH_ERR);
    spin_unlock_irq(&soft_lock);
    return 0;
}

static int destroy_qp(struct ib_qp* ib, struct ib_udata* udata) {
    spin_lock_irq(&soft_lock);
    list_del(&soft(qp, ib)->link);
    spin_unlock_irq(&soft_lock);
    discard(&soft(qp, ib)->receives);
    return 0;
}

static struct soft_group* find_group(struct soft_qp* qp, const void* gid, u16 lid) {
    for (struct soft_group* group = qp->groups; group < qp->groups + MOST_GROUPS; ++group)
        if (group->lid == lid && (lid == 0 || memcmp(&group->gid, gid, sizeof(group->gid)) == 0)) return group;
    return NULL;
}

static int replace_group(struct ib_qp* qp, const union ib_gid* gid, u16 old_lid, u16 new_lid) {
    struct soft_group* group;
    spin_lock_irq(&soft_lock);
    group = find_group(soft(qp, qp), gid, old_lid);
    if (group) *group = (struct soft_group){*gid, new_lid};
    spin_unlock_irq(&soft_lock);
    return group ? 0 : -EINVAL;
}

static int attach_mcast(struct ib_qp* qp, union ib_gid* gid, u16 lid) { return replace_group(qp, gid, 0, lid); }
static int detach_mcast(struct ib_qp* qp, union ib_gid* gid, u16 lid) { return replace_group(qp, gid, lid, 0); }

// ---- Sending.

static void address(struct soft_packet* packet, struct soft_qp* qp, const struct ib_ud_wr* wr) {
    const struct soft_port* port = &soft_adapter_of(qp->ib.device)->port;
    const struct rdma_ah_attr* to = &soft(ah, wr->ah)->attr;
    const u16 pkey_index = qp->ib.qp_type == IB_QPT_GSI ? wr->pkey_index : qp->pkey_index;
    packet->source_qp = qp->ib.qp_num;
    packet->destination_qp = wr->remote_qpn;
    // A Q_Key with its top bit set stands for the queue pair's own.
    packet->q_key = wr->remote_qkey >> 31 ? qp->q_key : wr->remote_qkey;
    packet->source_lid = port->lid | (rdma_ah_get_path_bits(to) & ((1 << port->lmc) - 1));
    packet->destination_lid = rdma_ah_get_dlid(to);
    packet->pkey = pkey_index < SOFT_PKEYS ? port->pkeys[pkey_index] : 0;
    packet->sl = to->sl;
    packet->has_grh = to->ah_flags & IB_AH_GRH;
    if (!packet->has_grh) return;
    packet->flow_label = to->grh.flow_label;
    packet->traffic_class = to->grh.traffic_class;
    packet->hop_limit = to->grh.hop_limit;
    memcpy(packet->source_gid, &wr->ah->sgid_attr->gid, sizeof(packet->source_gid));
    memcpy(packet->destination_gid, &to->grh.dgid, sizeof(packet->destination_gid));
}

static bool gather(struct soft_packet* packet, const struct ib_send_wr* wr, u32 mtu) {
    for (const struct ib_sge* part = wr->sg_list; part < wr->sg_list + wr->num_sge; ++part) {
        if (part->length > mtu - packet->length) return false;
        memcpy(packet->bytes + packet->length, (const void*)part->addr, part->length);
        packet->length += part->length;
    }
    return true;
}

// Every send is signalled, as the MAD layer and IPoIB ask.
static int send_one(struct soft_qp* qp, const struct ib_send_wr* wr) {
    const struct soft_adapter* adapter = soft_adapter_of(qp->ib.device);
    struct soft_outgoing* outgoing;
    struct soft_work* work;
    if (wr->opcode != IB_WR_SEND || qp->state < IB_QPS_RTS) return -EINVAL;
    outgoing = soft_new_frame(SOFT_PACKET, adapter->number);
    work = outgoing ? new_work(&qp->ib, wr->wr_id, IB_WC_SEND) : NULL;
    if (work && qp->state == IB_QPS_RTS && gather(&outgoing->frame.packet, wr, ib_mtu_enum_to_int(adapter->port.mtu))) {
        address(&outgoing->frame.packet, qp, ud_wr(wr));
        soft_tell(outgoing);
        finish(work, IB_WC_SUCCESS);
        return 0;
    }
    kfree(outgoing);
    if (!work) return -ENOMEM;
    finish(work, qp->state == IB_QPS_RTS ? IB_WC_LOC_LEN_ERR : IB_WC_WR_FLUSH_ERR);
    return 0;
}

static int post_send(struct ib_qp* qp, const struct ib_send_wr* wr, const struct ib_send_wr** refused) {
    unsigned long flags;
    int error = 0;
    spin_lock_irqsave(&soft_lock, flags);
    while (wr && !(error = send_one(soft(qp, qp), wr))) wr = wr->next;
    spin_unlock_irqrestore(&soft_lock, flags);
    *refused = wr;
    return error;
}

// ---- Receiving.

static int offer_one(struct soft_qp* qp, const struct ib_recv_wr* wr) {
    struct soft_work* work;
    if (wr->num_sge != 1 || qp->state == IB_QPS_RESET) return -EINVAL;
    work = new_work(&qp->ib, wr->wr_id, IB_WC_RECV);
    if (!work) return -ENOMEM;
    work->buffer = wr->sg_list[0];
    list_add_tail(&work->link, &qp->receives);
    if (qp->state == IB_QPS_ERR) finish(work, IB_WC_WR_FLUSH_ERR);
    return 0;
}

static int post_recv(struct ib_qp* qp, const struct ib_recv_wr* wr, const struct ib_recv_wr** refused) {
    unsigned long flags;
    int error = 0;
    spin_lock_irqsave(&soft_lock, flags);
    while (wr && !(error = offer_one(soft(qp, qp), wr))) wr = wr->next;
    spin_unlock_irqrestore(&soft_lock, flags);
    *refused = wr;
    return error;
}

static bool pkeys_match(u16 own, u16 other) {
    return (own & ~FULL_MEMBER) != 0 && ((own ^ other) & ~FULL_MEMBER) == 0 && ((own | other) & FULL_MEMBER);
}

// The index of the P_Key by which the queue pair accepts the packet, or -1. QP0 checks no keys, and QP1 has them all.
static int admit(struct soft_qp* qp, const struct soft_port* port, const struct soft_packet* packet) {
    if (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS) return -1;
    if (packet->destination_qp != MULTICAST_QP ? packet->destination_qp != qp->ib.qp_num
                                               : !find_group(qp, packet->destination_gid, packet->destination_lid))
        return -1;
    if (qp->ib.qp_type == IB_QPT_SMI) return 0;
    if (packet->q_key != qp->q_key) return -1;
    for (int index = 0; index < SOFT_PKEYS; ++index)
        if ((qp->ib.qp_type == IB_QPT_GSI || index == qp->pkey_index) && pkeys_match(port->pkeys[index], packet->pkey))
            return index;
    return -1;
}

// A receive buffer begins with room for a GRH, whether or not the packet has one.
static enum ib_wc_status fill(struct soft_work* work, const struct soft_port* port, const struct soft_packet* packet) {
    struct ib_grh* grh = (struct ib_grh*)work->buffer.addr;
    work->wc.byte_len = sizeof(*grh) + packet->length;
    if (packet->length > SOFT_MTU || work->wc.byte_len > work->buffer.length) return IB_WC_LOC_LEN_ERR;
    memcpy(grh + 1, packet->bytes, packet->length);
    work->wc.src_qp = packet->source_qp;
    work->wc.slid = packet->source_lid;
    work->wc.sl = packet->sl;
    work->wc.dlid_path_bits = packet->destination_lid & ((1 << port->lmc) - 1);
    if (!packet->has_grh) return IB_WC_SUCCESS;
    work->wc.wc_flags = IB_WC_GRH;
    *grh =
        (struct ib_grh){.version_tclass_flow = cpu_to_be32(6 << 28 | packet->traffic_class << 20 | packet->flow_label),
                        .hop_limit = packet->hop_limit};
    memcpy(&grh->sgid, packet->source_gid, sizeof(grh->sgid));
    memcpy(&grh->dgid, packet->destination_gid, sizeof(grh->dgid));
    return IB_WC_SUCCESS;
}

void soft_receive(struct soft_adapter* adapter, const struct soft_packet* packet) {
    struct soft_qp* qp;
    // So that the soft interrupt which IPoIB's completion handler raises runs at once, as after a real interrupt.
    local_bh_disable();
    spin_lock_irq(&soft_lock);
    list_for_each_entry(qp, &adapter->queue_pairs, link) {
        struct soft_work* work = list_first_entry_or_null(&qp->receives, struct soft_work, link);
        const int pkey_index = admit(qp, &adapter->port, packet);
        if (!work || pkey_index < 0) continue;
        work->wc.pkey_index = pkey_index;
        finish(work, fill(work, &adapter->port, packet));
    }
    spin_unlock_irq(&soft_lock);
    local_bh_enable();
}

const struct ib_device_ops soft_queue_ops = {
    .alloc_pd = use_pd,
    .dealloc_pd = use_pd,
    .get_dma_mr = get_dma_mr,
    .reg_user_mr = reg_user_mr,
    .dereg_mr = dereg_mr,
    .create_ah = create_ah,
    .query_ah = query_ah,
    .destroy_ah = destroy_ah,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .poll_cq = poll_cq,
    .req_notify_cq = req_notify_cq,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .destroy_qp = destroy_qp,
    .attach_mcast = attach_mcast,
    .detach_mcast = detach_mcast,
    .post_send = post_send,
    .post_recv = post_recv,
    INIT_RDMA_OBJ_SIZE(ib_pd, soft_pd, ib),
    INIT_RDMA_OBJ_SIZE(ib_ah, soft_ah, ib),
    INIT_RDMA_OBJ_SIZE(ib_cq, soft_cq, ib),
    INIT_RDMA_OBJ_SIZE(ib_qp, soft_qp, ib),
};
