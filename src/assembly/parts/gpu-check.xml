<?xml version="1.0" encoding="UTF-8"?>
<component xmlns="http://maven.apache.org/ASSEMBLY-COMPONENT/2.2.0">
  <files>
    <file>
      <source>src/assembly/check-device</source>
      <fileMode>0755</fileMode>
    </file>
  </files>
  <fileSets>
    <fileSet>
      <directory>testdata</directory>
      <outputDirectory>samples</outputDirectory>
      <includes>
        <include>nan-weight/**</include>
        <include>rounding-edges/**</include>
        <include>z3-bf16-master/**</include>
        <include>z3-llama/**</include>
        <include>z3-lora/**</include>
        <include>z3-lora-base/**</include>
        <include>z3-mixtral/**</include>
        <include>z3-odd-world11/**</include>
      </includes>
      <fileMode>0644</fileMode>
    </fileSet>
  </fileSets>
</component>
