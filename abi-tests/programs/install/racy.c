int total;

int main(void) {
    cilk_for (int i = 0; i < 100; i++)
        total += i;
    return 0;
}
