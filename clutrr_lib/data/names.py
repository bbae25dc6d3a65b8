"""First names for the people in stories: common in English text, and none a kin word or an everyday word."""

_MALE = """
Aaron Abdul Abdullah Adam Adrian Ahmed Akira Alan Albert Alberto Alejandro Alexander Alfonso Alfred Alvin
Amir Amit Anders Andre Andrew Angelo Anil Anthony Antonio Arjun Armando Arnold Arthur Arturo Ashok Barry
Benjamin Bernard Bilal Bjorn Boris Bradley Brandon Brendan Brian Bruce Bruno Bryan Caleb Calvin Carl Carlos
Cedric Cesar Charles Chinedu Christopher Clarence Claude Clifford Clyde Colin Connor Craig Curtis Damian
Daniel Darius Darren David Declan Deepak Dennis Derek Desmond Diego Dmitri Dominic Donald Douglas Duncan
Dwayne Edgar Edmund Eduardo Edward Edwin Elijah Emeka Emilio Emmanuel Enrique Eric Ernest Ernesto Ethan
Eugene Evan Fabian Faisal Felipe Felix Fernando Floyd Francisco Frederick Gabriel Gareth Gary Gavin Geoffrey
George Gerald Gilbert Giovanni Giuseppe Gordon Gregory Guillermo Gustavo Hamza Hans Harold Harvey Hassan
Hector Henrik Henry Herbert Hiroshi Howard Hugh Hugo Hussein Ian Ibrahim Ignacio Igor Imran Isaac Ismail
Ivan Jacob Jacques Jamal James Jared Jason Javier Jeffrey Jeremy Jerome Joel Jonathan Jorge Jose Joseph
Joshua Juan Julian Julio Justin Kareem Keith Kenji Kenneth Kevin Khalid Klaus Kofi Kurt Kwame Kyle Lars
Lawrence Leon Leonard Leroy Liam Lionel Lloyd Lorenzo Louis Lucas Luigi Luis Luke Mahmoud Malcolm Malik
Manuel Marco Marcus Mario Marvin Mateo Matthew Maurice Mehmet Melvin Michael Miguel Mikhail Mohammed Moses
Mustafa Nathan Neil Nicholas Nigel Nikolai Noah Oleg Oliver Omar Oscar Owen Pablo Paolo Patrick Paul Pavel
Pedro Peter Philip Pierre Pradeep Quentin Rafael Rahul Rajesh Ralph Ramon Rashid Raul Ravi Raymond Reginald
Ricardo Richard Robert Roberto Rodney Rodrigo Rohan Roland Ronald Ruben Rupert Russell Ryan Salvador Samir
Samuel Sanjay Scott Sean Sebastian Sergei Sergio Simon Stanley Stefan Stephen Stuart Sunil Suresh Sven
Takashi Tariq Terrence Thabo Theodore Thomas Timothy Tobias Todd Travis Trevor Tyrone Vernon Vijay Vikram
Vincent Vladimir Walter Wayne Wesley William Wolfgang Xavier Yuri Yusuf Zachary
"""

_FEMALE = """
Abigail Adriana Agnes Aiko Aisha Alejandra Alice Alicia Alison Amanda Amara Amelia Amina Amy Ananya
Anastasia Angela Anita Anjali Anna Annette Antonia Astrid Audrey Barbara Beatrice Belinda Bernadette Bertha
Bethany Betty Bianca Brenda Bridget Camila Carla Carmen Caroline Cassandra Catalina Catherine Cecilia Celia
Chantal Charlotte Cheryl Chiara Chloe Christine Claire Clara Claudia Colleen Constance Cynthia Daniela
Daphne Deborah Deepa Delia Denise Diana Divya Dolores Donna Dora Doris Dorothy Edith Edna Eileen Elaine
Eleanor Elena Elizabeth Ella Ellen Elsa Emily Emma Erica Erin Esperanza Esther Ethel Eva Evelyn Farah Fatima
Felicia Fernanda Fiona Frances Francesca Freya Gabriela Gail Geraldine Gertrude Gina Giulia Gladys Gloria
Greta Gwen Hannah Harriet Heidi Helen Helga Hilda Imani Indira Ines Ingrid Irene Irina Isabel Jacqueline
Jane Janet Janice Jennifer Jessica Jill Joan Joanna Josephine Joyce Juanita Judith Julia Juliet Karen Katarina
Kathleen Katya Kavita Keiko Keisha Khadija Kimberly Kirsten Lakshmi Larissa Latoya Laura Lauren Layla Leah
Lena Leticia Lillian Linda Lisa Lois Loretta Lorraine Louise Lucia Lucy Luisa Lydia Mabel Madeleine Magdalena
Marcia Margaret Maria Mariana Marilyn Marisol Marjorie Marlene Martha Martina Mary Maryam Matilda Maureen
Maya Meera Megan Mei Melanie Melissa Mia Michelle Mildred Miranda Miriam Monica Monique Nadia Nadine Nancy
Naomi Natalie Natasha Neha Ngozi Nicole Nina Nora Norma Oksana Olga Olivia Pamela Patricia Paula Pauline
Penelope Petra Phoebe Phyllis Pilar Pooja Priscilla Priya Rachel Ramona Rania Raquel Rebecca Regina Renata
Rhonda Rita Roberta Rosa Rosalind Roxanne Ruth Sabrina Sakura Salma Samantha Samira Sandra Sarah Selena
Shanice Sharon Sheila Shirley Silvia Simone Siobhan Sonia Sophia Stella Stephanie Sunita Susan Suzanne
Svetlana Tamara Tanya Tatiana Teresa Thelma Tiffany Tina Ursula Valentina Valerie Vanessa Vera Veronica
Victoria Vivian Wanda Wendy Whitney Wilma Ximena Yasmin Yoko Yolanda Yvette Yvonne Zainab Zara Zoe
"""

NAMES: dict[str, tuple[str, ...]] = {"male": tuple(_MALE.split()), "female": tuple(_FEMALE.split())}
