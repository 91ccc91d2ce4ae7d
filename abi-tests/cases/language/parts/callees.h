struct Notice {
    void (*notice)(int);
    int ticket;
    ~Notice() { notice(ticket); }
};

[[noreturn]] void fail(int id);
void spawn_and_fail(long *done);
void fail_with_notice_elsewhere(void (*notice)(int), int ticket);
void flattened_elsewhere(long *done);
