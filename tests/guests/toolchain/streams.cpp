// File streams work.

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

int main() {
    std::ofstream("numbers.txt") << 6 << ' ' << 7 << '\n';
    std::fstream file("numbers.txt");
    std::vector<int> numbers(2);
    file >> numbers.at(0) >> numbers.at(1);
    std::cout << "product " + std::to_string(numbers[0] * numbers[1]) << std::endl;
}
