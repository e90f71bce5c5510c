// The habits of programs that were written for GCC in a course.

#include <bits/stdc++.h>

using namespace std;

int main() {
    const auto end = chrono::steady_clock::now() + chrono::milliseconds(3);
    this_thread::sleep_for(chrono::duration<double>(0.003));
    assert(chrono::steady_clock::now() >= end);
    this_thread::sleep_until(end + chrono::milliseconds(2));
    this_thread::yield();
    const vector<uint> numbers = {3, 1, 2};
    cout << accumulate(numbers.begin(), numbers.end(), 0) << endl;
}
