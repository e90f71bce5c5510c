// Saves a result with the standard library, and checks nothing, as most programs do.
#include <filesystem>
#include <fstream>
#include <iostream>

namespace fs = std::filesystem;

int main() {
    std::ofstream("result.txt") << 42 << '\n';
    fs::create_directories(fs::current_path() / "a/b/");
    fs::copy("result.txt", "a/b/copy.txt");
    fs::permissions("a/b/copy.txt", fs::perms::owner_all);
    for (const auto &entry : fs::recursive_directory_iterator("a"))
        if (entry.is_regular_file())
            std::cout << fs::relative(fs::canonical(entry)).string() << ' ' << entry.file_size() << ' ' << std::oct
                      << int(entry.status().permissions()) << '\n';
    std::cout << (fs::space(".").available > 0) << ' ' << fs::remove_all("a") << ' ' << fs::exists("a") << '\n';
}
