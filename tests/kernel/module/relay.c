// SPDX-License-Identifier: MIT
// /proc/soft_hca, through which a process relays frames to and from the bridge. Unlike a device file, it does not keep
// the module from being unloaded while it is open.
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <rdma/ib_mad.h>

#include "soft_hca.h"

static struct proc_dir_entry* file_entry;

static DEFINE_SPINLOCK(outbox_lock);
static LIST_HEAD(outbox);
static DECLARE_WAIT_QUEUE_HEAD(outbox_filled);
static bool closing;

static DEFINE_MUTEX(one_question);
static DECLARE_WAIT_QUEUE_HEAD(answer_came);
static u64 last_asked, last_answered;
static struct soft_packet answer;

struct soft_outgoing* soft_new_frame(enum soft_kind kind, u32 adapter) {
    struct soft_outgoing* outgoing = kzalloc(sizeof(*outgoing), GFP_ATOMIC);
    if (!outgoing) return NULL;
    outgoing->frame.kind = kind;
    outgoing->frame.adapter = adapter;
    return outgoing;
}

void soft_tell(struct soft_outgoing* outgoing) {
    unsigned long flags;
    spin_lock_irqsave(&outbox_lock, flags);
    list_add_tail(&outgoing->link, &outbox);
    spin_unlock_irqrestore(&outbox_lock, flags);
    wake_up(&outbox_filled);
}

bool soft_ask(struct soft_outgoing* outgoing, struct ib_mad* response) {
    bool has_mad;
    mutex_lock(&one_question);
    outgoing->frame.call = ++last_asked;
    soft_tell(outgoing);
    has_mad = wait_event_timeout(answer_came, smp_load_acquire(&last_answered) == last_asked, 30 * HZ) &&
              answer.length == sizeof(*response);
    if (has_mad) memcpy(response, answer.bytes, sizeof(*response));
    mutex_unlock(&one_question);
    return has_mad;
}

static struct soft_outgoing* next_outgoing(void) {
    struct soft_outgoing* outgoing;
    spin_lock_irq(&outbox_lock);
    outgoing = list_first_entry_or_null(&outbox, struct soft_outgoing, link);
    if (outgoing) list_del(&outgoing->link);
    spin_unlock_irq(&outbox_lock);
    return outgoing;
}

static ssize_t read_frame(struct file* file, char __user* to, size_t size, loff_t* position) {
    struct soft_outgoing* outgoing = NULL;
    bool failed;
    if (size != sizeof(outgoing->frame)) return -EINVAL;
    if (wait_event_interruptible(outbox_filled, (outgoing = next_outgoing()) || closing)) return -ERESTARTSYS;
    if (!outgoing) return 0;
    failed = copy_to_user(to, &outgoing->frame, size);
    kfree(outgoing);
    return failed ? -EFAULT : size;
}

static ssize_t write_frame(struct file* file, const char __user* from, size_t size, loff_t* position) {
    struct soft_frame* frame;
    int error = 0;
    if (size != sizeof(*frame)) return -EINVAL;
    frame = memdup_user(from, size);
    if (IS_ERR(frame)) return PTR_ERR(frame);
    if (frame->kind == SOFT_ANSWER) {
        answer = frame->packet;
        smp_store_release(&last_answered, frame->call);
        wake_up(&answer_came);
    } else {
        error = soft_take_frame(frame);
    }
    kfree(frame);
    return error ?: size;
}

static const struct proc_ops file_ops = {.proc_read = read_frame, .proc_write = write_frame};

// The relay learns its block size from this.
static uint frame_size = sizeof(struct soft_frame);
module_param(frame_size, uint, 0444);

static int __init load(void) {
    struct soft_outgoing* loaded = soft_new_frame(SOFT_LOADED, 0);
    if (loaded) file_entry = proc_create("soft_hca", 0600, NULL, &file_ops);
    if (!file_entry) {
        kfree(loaded);
        return -ENOMEM;
    }
    soft_tell(loaded);
    return 0;
}

static void __exit unload(void) {
    struct soft_outgoing* outgoing;
    struct ib_mad unused;
    soft_remove_adapters();
    outgoing = soft_new_frame(SOFT_UNLOADING, 0);
    if (outgoing) soft_ask(outgoing, &unused);
    closing = true;
    wake_up(&outbox_filled);
    proc_remove(file_entry);
    while ((outgoing = next_outgoing())) kfree(outgoing);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("InfiniBand adapters on Weft's simulated fabric, for tests");
MODULE_LICENSE("Dual MIT/GPL");
