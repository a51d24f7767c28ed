#include "model.h"

#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <pthread.h>
#include <string>
#include <ucontext.h>
#include <vector>

namespace
{

constexpr int FUEL = 40;
constexpr int FIBERS = 3;
constexpr size_t DEEPEST = 48;
constexpr size_t STACK_BYTES = 1 << 20;
constexpr int NOT_FOUND = -1;

struct Entry {
    Scope scope;
    const char *name;
    const char *ending; // decided when a throw or jump starts, and printed when the frame is left
    int types;          // what a TRY can catch, or what it has caught
    void *jump_buffer;
    int thread;
};
using Stack = std::vector<Entry>;

struct Fiber {
    std::atomic<bool> taken;
    Stack stack; // empty when the slot is free
    ucontext_t context, resumer;
    char memory[STACK_BYTES];
};

struct Thread {
    int id;
    unsigned random;
    int fuel;
    void *(*entry)(void *); // null in the main thread
    Fiber *fiber;
    Stack stack;
    std::vector<char> signal_stack;
};

Fiber fibers[FIBERS];
std::atomic<int> threads_started;
thread_local Thread *self;

Stack &stack()
{
    return self->fiber ? self->fiber->stack : self->stack;
}

bool is_one_of(Scope scope, std::initializer_list<Scope> scopes)
{
    for (const Scope other : scopes)
        if (scope == other)
            return true;
    return false;
}

// The innermost entry that is wanted, unless a barrier comes first.
template <typename Wanted> int find(Wanted wanted, std::initializer_list<Scope> barriers)
{
    for (int mark = static_cast<int>(stack().size()) - 1; mark >= 0; mark--) {
        if (wanted(stack()[mark]))
            return mark;
        if (is_one_of(stack()[mark].scope, barriers))
            break;
    }
    return NOT_FOUND;
}

bool inside(std::initializer_list<Scope> scopes)
{
    return find([&](const Entry &entry) { return is_one_of(entry.scope, scopes); }, {}) != NOT_FOUND;
}

int find_catcher(Types type)
{
    return find([&](const Entry &entry) { return entry.scope == TRY && (entry.types & type); }, {DESTRUCTOR, HANDLER});
}

void doom(Stack &frames, size_t first, const char *ending)
{
    for (size_t mark = first; mark < frames.size(); mark++)
        frames[mark].ending = ending;
}

void close_from(Stack &frames, size_t first)
{
    for (; frames.size() > first; frames.pop_back())
        if (frames.back().scope == FRAME)
            printf("end %s %s\n", frames.back().name, frames.back().ending);
}

void adopt(Thread *thread)
{
    self = thread;
    self->id = threads_started++;
    self->signal_stack.resize(STACK_BYTES);
    const stack_t alternate = {self->signal_stack.data(), 0, STACK_BYTES};
    if (sigaltstack(&alternate, nullptr))
        abort();
}

void *start_thread(void *thread)
{
    adopt(static_cast<Thread *>(thread));
    return self->entry(nullptr);
}

void handle(int signal, void (*handler)(int), int flags)
{
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER | flags;
    sigaction(signal, &action, nullptr);
}

} // namespace

void model_start(unsigned seed, void (*on_own_stack)(int), void (*on_alternate_stack)(int))
{
    static Thread main_thread;
    main_thread.random = seed;
    adopt(&main_thread);
    handle(SIGUSR1, on_own_stack, 0);
    handle(SIGUSR2, on_alternate_stack, SA_ONSTACK);
}

void refuel()
{
    self->fuel = FUEL;
}

bool happens(int percent)
{
    return self->fuel > 0 && stack().size() < DEEPEST && rand_r(&self->random) % 100 < percent;
}

int enter(const char *name)
{
    const int mark = enter_scope(FRAME);
    stack()[mark].name = name;
    self->fuel--;
    std::string path;
    for (const Entry &entry : stack())
        if (entry.scope == FRAME)
            path.append(path.empty() ? "" : ";").append(entry.name);
    printf("enter %s\n", path.c_str());
    return mark;
}

int enter_scope(Scope scope, int caught_types, void *jump_buffer)
{
    stack().push_back({scope, nullptr, "return", caught_types, jump_buffer, self->id});
    return static_cast<int>(stack().size()) - 1;
}

void leave(int mark)
{
    assert(mark < static_cast<int>(stack().size()));
    close_from(stack(), mark);
}

void become(int mark, Scope scope)
{
    close_from(stack(), mark + 1);
    stack().at(mark).scope = scope;
}

bool may_throw(Types type)
{
    const int catcher = find_catcher(type);
    if (catcher == NOT_FOUND)
        return false;
    stack()[catcher].types = type;
    doom(stack(), catcher, "exception");
    return true;
}

bool may_rethrow()
{
    const int caught = find([](const Entry &entry) { return entry.scope == CATCH; }, {DESTRUCTOR, HANDLER});
    return caught != NOT_FOUND && may_throw(static_cast<Types>(stack()[caught].types));
}

void *may_jump(Scope target)
{
    // A jump may not skip a destructor or use another thread's buffer, and only siglongjmp may leave a handler.
    const auto wanted = [&](const Entry &entry) { return entry.scope == target && entry.thread == self->id; };
    const int mark = target == SIGSETJMP ? find(wanted, {CATCH, CLEANUP, DESTRUCTOR})
                                         : find(wanted, {CATCH, CLEANUP, DESTRUCTOR, HANDLER});
    if (mark == NOT_FOUND)
        return nullptr;
    doom(stack(), mark, target == BUILTIN_SETJMP ? "inferred" : "longjmp");
    return stack()[mark].jump_buffer;
}

void raise_signal(bool alternate_stack)
{
    const int mark = enter_scope(HANDLER);
    raise(alternate_stack ? SIGUSR2 : SIGUSR1);
    leave(mark);
}

void run_threads(int count, void *(*entry)(void *))
{
    if (self->entry || inside({HANDLER}))
        return;
    self->fuel -= FUEL / 4;
    std::vector<Thread> threads(count);
    std::vector<pthread_t> handles(count);
    for (int i = 0; i < count; i++) {
        threads[i].random = rand_r(&self->random);
        threads[i].fuel = FUEL / 2;
        threads[i].entry = entry;
        if (pthread_create(&handles[i], nullptr, start_thread, &threads[i]))
            abort();
    }
    for (int i = 0; i < count; i++) {
        pthread_join(handles[i], nullptr);
        close_from(threads[i].stack, 0);
    }
}

void exit_thread()
{
    // A catch (...) that swallowed the forced unwinding would abort the program.
    if (!self->entry || self->fiber || inside({CATCH, DESTRUCTOR, HANDLER}) || find_catcher(THREAD_EXIT) != NOT_FOUND)
        return;
    doom(stack(), 0, "thread_exit");
    pthread_exit(nullptr);
}

void resume_fiber(int slot, Function entry)
{
    Fiber &fiber = fibers[slot];
    if (inside({HANDLER}) || fiber.taken.exchange(true))
        return;
    if (fiber.stack.empty()) {
        getcontext(&fiber.context);
        fiber.context.uc_stack = {fiber.memory, 0, STACK_BYTES};
        fiber.context.uc_link = &fiber.resumer;
        makecontext(&fiber.context, entry, 0);
    }
    Fiber *const resumer = self->fiber;
    self->fiber = &fiber;
    swapcontext(&fiber.resumer, &fiber.context);
    self->fiber = resumer;
    fiber.taken = false;
}

void yield_fiber()
{
    // Exceptions in flight or being handled belong to the thread, and so does the alternate stack.
    if (self->fiber && !inside({CATCH, DESTRUCTOR, HANDLER}))
        swapcontext(&self->fiber->context, &self->fiber->resumer);
}

void abandon_fiber(int slot)
{
    Fiber &fiber = fibers[slot];
    if (fiber.taken.exchange(true))
        return;
    doom(fiber.stack, 0, "abandoned");
    close_from(fiber.stack, 0);
    fiber.taken = false;
}
